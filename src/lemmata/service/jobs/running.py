"""Notes which stored jobs the server is running, so that the next one knows which were running when it died."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


class Underway:
    """A job has a file for as long as it runs, with a byte for each start that has not ended."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._deaths = {path.name: path.stat().st_size for path in folder.glob("*")}

    def deaths(self, uid: str) -> int:
        return self._deaths.get(uid, 0)

    @contextmanager
    def running(self, uid: str) -> Iterator[None]:
        self._folder.mkdir(exist_ok=True)
        mark = self._folder / uid
        try:
            mark.write_bytes(bytes(self.deaths(uid) + 1))
            yield
        finally:
            mark.unlink(missing_ok=True)

    def forgive(self) -> None:
        """The server is ending because it was told to."""
        shutil.rmtree(self._folder, ignore_errors=True)
