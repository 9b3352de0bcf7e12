"""Where things are in a workspace, and how a file's name follows from what it holds."""

import codecs
import os
import unicodedata
from dataclasses import dataclass
from itertools import islice, product
from pathlib import Path
from typing import Literal

from lemmata.errors import BadInput
from lemmata.files import write_atomically

Kind = Literal["problem", "definition"]
"""The protocol's words for a statement and a definition file."""

STATEMENT_PREFIX = "Theorems.Thm_"
DEFINITION_PREFIX = "Definitions.Def_"
SOLUTION_PREFIX = "Solutions.Sol_"
PREFIXES: dict[Kind, str] = {"definition": DEFINITION_PREFIX, "problem": STATEMENT_PREFIX}
LEAN_FOLDERS = ("Definitions", "Theorems", "Solutions")
PROOFS = "Proofs"
LOG_BYTES = 8 * 2**20
"""The size at which the server's log is rotated. One older file is kept."""

# Lean refuses most of these in a module's name, and the rest cannot be in a file's.
_NOT_IN_A_SLUG = frozenset('./\\<>:"|?*!«» ')


def slug_of(name: str) -> str:
    return "".join("_" if c in _NOT_IN_A_SLUG or not c.isprintable() else c for c in name)


def slug_of_name(name: str) -> str:
    """Returns the slug for a name as it is written in Lean, where `«` and `»` are no part of it."""
    return slug_of(name.replace("«", "").replace("»", ""))


def spellings(name: str) -> list[str]:
    """Returns the name, and then the same without some of its `«»`. Lean prints only those that it needs."""
    head, *quoted = name.split("«")
    choices = []
    for piece in quoted:
        inner, closing, rest = piece.partition("»")
        choices.append([f"«{piece}", inner + rest] if closing and "." not in inner else [f"«{piece}"])
    return list(
        dict.fromkeys([name, *(head + "".join(parts) for parts in islice(product(*map(reversed, choices)), 32))])
    )


def path_of(module: str) -> str:
    """Returns a module's source file, relative to the workspace."""
    return module.replace(".", "/") + ".lean"


def module_at(path: str) -> str:
    return path.removesuffix(".lean").replace("/", ".")


def fold(name: str) -> str:
    """Returns a module's name, or a path, as a file system that ignores case would see it."""
    return unicodedata.normalize("NFC", name).casefold()


def read_file(path: Path) -> bytes:
    try:
        return path.read_bytes()
    except OSError as error:
        raise BadInput(f"{path} cannot be read: {error.strerror}.") from None


def without_bom(content: bytes) -> bytes:
    """Removes a byte order mark, which Lean cannot read."""
    return content.removeprefix(codecs.BOM_UTF8)


def decode(content: bytes, name: str) -> str:
    if b"\r" in content and b"\n" not in content:
        raise BadInput(f"{name} ends its lines with CR alone, which Lean cannot read. Save it with LF or CRLF.")
    try:
        return without_bom(content).decode()
    except UnicodeDecodeError as error:
        line = content.count(b"\n", 0, error.start) + 1
        raise BadInput(f"{name} is not UTF-8 text (line {line}). Save it as UTF-8.") from None


def data_folder() -> Path:
    """Returns the user's folder for what must outlive a checkout, and what no clone may bring along."""
    given = os.environ.get("XDG_DATA_HOME", "")
    return Path(given if os.path.isabs(given) else os.path.expanduser("~/.local/share"), "lemmata")


@dataclass(frozen=True)
class Workspace:
    root: Path

    @classmethod
    def find(cls, start: Path | None = None) -> "Workspace | None":
        start = (start or Path.cwd()).resolve()
        candidates = map(cls, [start, *start.parents])
        return next((found for found in candidates if found.settings_file.is_file()), None)

    @property
    def settings_file(self) -> Path:
        return self.root / "lemmata.toml"

    @property
    def lock_file(self) -> Path:
        return self.root / "lemmata.lock"

    @property
    def state(self) -> Path:
        return self.root / ".lemmata"

    @property
    def written_lines(self) -> Path:
        """The lock's lines as the server last left them, by which it tells a checkout from a crash."""
        return self.state / "lock.written"

    @property
    def ask_first(self) -> Path:
        """A marker file. While it exists, nothing is set aside until an admin agrees."""
        return self.state / "ask-first"

    @property
    def socket(self) -> Path:
        return self.state / "server.sock"

    @property
    def server_lock(self) -> Path:
        return self.state / "server.lock"

    @property
    def serve_lock(self) -> Path:
        """The lock that `lemmata serve` holds, and a server that was started on demand does not."""
        return self.state / "serve.lock"

    @property
    def pause_lock(self) -> Path:
        """The lock for work that needs the database to itself, such as a restore."""
        return self.state / "pause.lock"

    @property
    def token_secret(self) -> Path:
        return self.state / "token.secret"

    @property
    def database(self) -> Path:
        return self.state / "lemmata.db"

    @property
    def folder_name(self) -> Path:
        """The file with the name by which a PostgreSQL database knows the folder of its server."""
        return self.state / "folder.name"

    @property
    def last_database(self) -> Path:
        """The URL of the PostgreSQL database that has this workspace's data, if one has."""
        return self.state / "database.last"

    @property
    def database_login(self) -> Path:
        """A database's URL with its password."""
        return self.state / "database.secret"

    @property
    def library_index(self) -> Path:
        return self.state / "library-index.sqlite"

    @property
    def import_memo(self) -> Path:
        """What Lean has said about the source files of earlier imports."""
        return self.state / "imports"

    @property
    def scratch(self) -> Path:
        return self.state / "scratch"

    @property
    def task_cells(self) -> Path:
        return self.state / "task-cells"

    @property
    def runs(self) -> Path:
        """Has a folder for each run of `lemmata work`, and in that one for each attempt."""
        return self.state / "work"

    @property
    def log(self) -> Path:
        return self.state / "server.log"

    def make_state(self) -> None:
        """Makes `.lemmata`. Only its owner may enter it, since whoever reaches the socket there is an admin."""
        self.state.mkdir(mode=0o700, exist_ok=True)
        (self.state / ".gitignore").write_text("*\n")
        self.state.chmod(0o700)

    def set_aside(self, path: str) -> str:
        """Copies a file that is about to be replaced. Returns where the copy is."""
        import hashlib  # slow to import, and the CLI seldom needs it

        self.make_state()
        content = (self.root / path).read_bytes()
        write_atomically(copy := self.state / "set-aside" / hashlib.sha256(content).hexdigest()[:12] / path, content)
        return str(copy.relative_to(self.root))
