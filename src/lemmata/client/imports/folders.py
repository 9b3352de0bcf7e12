"""What both kinds of import do with someone's folder: list it, read it, and follow its imports. They never write."""

import os
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

from lemmata import wire
from lemmata.client.api import Client
from lemmata.client.transport.base import Body
from lemmata.errors import BadInput
from lemmata.layout import decode, read_file

_HEADERS_PER_REQUEST = 16


def lean_files(folder: Path) -> Iterator[Path]:
    """Yields the Lean files under a folder, except those in hidden folders such as `.lake`."""
    for parent, folders, names in os.walk(folder):
        folders[:] = sorted(name for name in folders if not name.startswith("."))
        for name in sorted(names):
            if name.endswith(".lean") and not name.startswith(".") and name != "lakefile.lean":
                yield Path(parent, name)


class Folder:
    def __init__(self, client: Client, root: Path) -> None:
        self.client, self.root = client, root
        self.items: list[wire.ImportedItem] = []

    def label(self, path: Path) -> str:
        return path.relative_to(self.root).as_posix().encode(errors="replace").decode()

    def read(self, path: Path) -> str | None:
        """Returns a file's text. If it cannot be read, lists it as lost and returns None."""
        file = self.label(path)
        try:
            return decode(read_file(path), file)
        except BadInput as error:
            self.items.append(
                wire.ImportedItem(
                    kind="file", name=file, file=file, outcome="lost", reason="bad_input", message=str(error)
                )
            )
            return None

    def closure(self, paths: Iterable[Path], files_for: Callable[[str], Iterable[Path]]) -> dict[Path, str]:
        """Returns the text of these files, and of those that `files_for` gives for a module that one imports."""
        texts: dict[Path, str] = {}
        todo = list(dict.fromkeys(paths))
        seen = set(todo)
        while todo:
            paths, todo = todo[:_HEADERS_PER_REQUEST], todo[_HEADERS_PER_REQUEST:]
            batch = {path: text for path in paths if (text := self.read(path)) is not None}
            texts |= batch
            body = Body.json(wire.Uploads([wire.Upload(self.label(path), text) for path, text in batch.items()]))
            for imports in self.client.transport.call("POST", "/import/headers", list[list[str]], body):
                for path in (path for module in imports for path in files_for(module) if path not in seen):
                    seen.add(path)
                    todo.append(path)
        return texts
