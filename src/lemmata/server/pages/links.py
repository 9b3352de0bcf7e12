"""Where things are. Every link is relative, so the pages work under any prefix, and from a folder."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from urllib.parse import quote, urlencode


@dataclass(frozen=True)
class Links:
    """Makes the links of a served page. A link that is None leads nowhere, and is shown as text."""

    up: str
    """The way from the page to the top."""
    is_static = False

    def page(self, name: str, **query: object) -> str:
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


@dataclass(frozen=True)
class StaticLinks(Links):
    """Makes the links of an exported site, whose files are named for UUIDs."""

    theorems: Mapping[str, str]
    """For each name and id, the id."""
    submissions: Collection[str]
    tasks: Mapping[str, str]
    is_static = True

    def page(self, name: str, **query: object) -> str:
        if name in ("frontier", "tasks"):
            page, query = query.get("page", 1), {}
            name = name if page == 1 else f"{name}-{page}"
        return super().page(f"{name}.html", **query)

    def theorem(self, reference: str) -> str | None:
        return f"{self.up}theorems/{id}.html" if (id := self.theorems.get(reference)) else None

    def task(self, reference: str) -> str | None:
        return f"{self.up}tasks/{id}.html" if (id := self.tasks.get(reference)) else None

    def submission(self, id: str) -> str | None:
        return f"{self.up}submissions/{id}.html" if id in self.submissions else None
