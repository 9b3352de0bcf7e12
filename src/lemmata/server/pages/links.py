"""Where things are. Every link is relative, so the pages work under any prefix, and from a folder."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from urllib.parse import quote, urlencode

from lemmata.layout import spellings


@dataclass(frozen=True)
class Links:
    """Makes the links of a served page. A link that is None leads nowhere, and is shown as text."""

    up: str
    """The way from the page to the top."""
    is_logged_in: bool = field(default=False, kw_only=True)
    is_static = False

    def page(self, name: str, /, **query: object) -> str:
        given = urlencode({key: value for key, value in query.items() if value}, errors="replace")
        return self.up + (name if name != "index" else "") + (f"?{given}" if given else "")

    def asset(self, path: str) -> str:
        return f"{self.up}static/{path}"

    def theorem(self, reference: str) -> str | None:
        return f"{self.up}theorems/{quote(reference, safe='', errors='replace')}"

    def task(self, reference: str) -> str | None:
        return f"{self.up}tasks/{quote(reference, safe='', errors='replace')}"

    def submission(self, id: str) -> str | None:
        return f"{self.up}submissions/{quote(id, safe='', errors='replace')}"

    def declaration(self, name: str) -> str | None:
        """Returns the link to a constant of the library. Looking one up runs Lean, so it takes a login."""
        return self.page("library", name=name) if self.is_logged_in else None

    def files(self, submission: str, **query: object) -> str | None:
        """Returns the link to the files of a task's submission, which are not public."""
        return self.page(f"files/{submission}", **query) if self.is_logged_in else None


@dataclass(frozen=True)
class StaticLinks(Links):
    """Makes the links of an exported site, whose files are named for UUIDs."""

    theorems: Mapping[str, str]
    """For each name and id, the id."""
    submissions: Collection[str]
    tasks: Mapping[str, str]
    is_static = True

    def page(self, name: str, /, **query: object) -> str:
        if name in ("frontier", "tasks", "map", "document"):
            page, query = query.get("page", 1), {}
            name = name if page == 1 else f"{name}-{page}"
        return super().page(f"{name}.html", **query)

    def theorem(self, reference: str) -> str | None:
        id = next(filter(None, map(self.theorems.get, spellings(reference))), None)
        return f"{self.up}theorems/{id}.html" if id else None

    def task(self, reference: str) -> str | None:
        return f"{self.up}tasks/{id}.html" if (id := self.tasks.get(reference)) else None

    def submission(self, id: str) -> str | None:
        return f"{self.up}submissions/{id}.html" if id in self.submissions else None
