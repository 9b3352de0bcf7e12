"""Git's trees as data. Git itself never checks out an agent's revision, so no hook, filter or attribute acts."""

import hashlib
import os
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from pathlib import Path
from typing import NamedTuple

from lemmata.errors import BadInput, TooLarge
from lemmata.wire.tasks import GitType

MAX_FILES = 50_000
MAX_BYTES = 2**29
_MAX_PATH = 1000
FOLDER, FILE, PROGRAM, LINK, SUBMODULE = b"40000", b"100644", b"100755", b"120000", b"160000"
_OLD_MODES = {b"100664": FILE, b"040000": FOLDER}


class Object(NamedTuple):
    type: GitType
    data: bytes

    def id(self, digits: int = 40) -> str:
        header = f"{self.type} {len(self.data)}\0".encode()
        return hashlib.new("sha1" if digits == 40 else "sha256", header + self.data).hexdigest()


Load = Callable[[Collection[str]], Iterable[tuple[str, Object]]]
"""Returns each of some objects once, with its id, or raises."""


class Entry(NamedTuple):
    path: bytes
    mode: bytes
    id: str


def _shown(path: bytes) -> str:
    return repr(path[:200].decode(errors="replace"))


def _require_name(name: bytes) -> None:
    if name.lower() in (b"", b".", b"..", b".git") or b"/" in name or b"\0" in name or len(name) > 255:
        raise BadInput(f"A file or folder cannot be named {_shown(name)}.")


def tree_of(commit: str, load: Load) -> str:
    [(_, found)] = load([commit])
    word, _, tree = found.data.partition(b"\n")[0].decode(errors="replace").partition(" ")
    if found.type != "commit" or word != "tree" or len(tree) != len(commit) or tree.strip("0123456789abcdef"):
        raise BadInput(f"{commit} is not a commit.")
    return tree


def _entries(id: str, tree: Object) -> list[Entry]:
    entries, start, size = dict[bytes, Entry](), 0, len(id) // 2
    while start < len(tree.data) or tree.type != "tree":
        end = tree.data.find(b"\0", start) + 1
        mode, _, name = tree.data[start : max(end - 1, 0)].partition(b" ")
        mode, start = _OLD_MODES.get(mode, mode), end + size
        is_known = mode in (FOLDER, FILE, PROGRAM, LINK, SUBMODULE)
        if tree.type != "tree" or not is_known or start > len(tree.data) or name in entries:
            raise BadInput(f"{id} is not a well-formed git tree.")
        _require_name(name)
        entries[name] = Entry(name, mode, tree.data[end:start].hex())
    return list(entries.values())


def folder_in(tree: str, path: str, load: Load) -> str | None:
    for name in (part for part in path.encode().split(b"/") if part not in (b"", b".")):
        [loaded] = load([tree])
        if not (tree := next((e.id for e in _entries(*loaded) if (e.path, e.mode) == (name, FOLDER)), "")):
            return None
    return tree


def _content(id: str, blob: Object) -> bytes:
    if blob.type != "blob":
        raise BadInput(f"{id} is listed as a file, and is a {blob.type}.")
    return blob.data


def _require_inside(link: Entry, target: bytes) -> None:
    """Refuses a link that may lead outside. A `..` after a name could climb through another link, so all come first."""
    parts = [part for part in target.split(b"/") if part not in (b"", b".")]
    climbs = parts.count(b"..")
    is_plain = 0 < len(target) <= _MAX_PATH and b"\0" not in target and not target.startswith(b"/")
    if not is_plain or climbs > link.path.count(b"/") or b".." in parts[climbs:]:
        raise BadInput(f"The link {_shown(link.path)} may lead outside its revision or artifact, to {_shown(target)}.")


def listing(tree: str, load: Load) -> list[Entry]:
    """Lists a tree, each folder before what it holds. Refuses one that could not be written out safely."""
    found: list[Entry] = []
    folders = [Entry(b"", FOLDER, tree)]
    while folders:
        start, places = len(found), _by_id(folders)
        for id, loaded in load(places):
            entries = _entries(id, loaded)
            if len(found) + len(entries) * len(places[id]) > MAX_FILES:
                raise TooLarge(f"A revision may have {MAX_FILES:,} files and folders.")
            found += (e._replace(path=os.path.join(folder.path, e.path)) for folder in places[id] for e in entries)
        if any(len(entry.path) > _MAX_PATH or entry.path.count(b"/") > 100 for entry in found[start:]):
            raise TooLarge(f"A path may have {_MAX_PATH:,} bytes, and be 100 folders deep.")
        folders = [entry for entry in found[start:] if entry.mode == FOLDER]
    links = _by_id(entry for entry in found if entry.mode == LINK)
    for id, target in load(links):
        for link in links[id]:
            _require_inside(link, _content(id, target))
    return found


def _by_id(entries: Iterable[Entry]) -> dict[str, list[Entry]]:
    places: dict[str, list[Entry]] = {}
    for entry in entries:
        places.setdefault(entry.id, []).append(entry)
    return places


def blobs(entries: Iterable[Entry]) -> dict[str, list[Entry]]:
    return _by_id(entry for entry in entries if entry.mode in (FILE, PROGRAM, LINK))


def write_out(tree: str, folder: Path, load: Load) -> None:
    """Writes a tree into a new folder. Every folder is made before any link, and nothing that exists is opened."""
    entries, root = listing(tree, load), os.fsencode(folder)
    folder.mkdir(parents=True)
    for entry in entries:
        if entry.mode in (FOLDER, SUBMODULE):
            os.mkdir(os.path.join(root, entry.path))
    for id, blob in load(places := blobs(entries)):
        content = _content(id, blob)
        for entry in places[id]:
            path = os.path.join(root, entry.path)
            if entry.mode == LINK:
                os.symlink(content, path)
                continue
            mode = 0o777 if entry.mode == PROGRAM else 0o666
            with open(os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, mode), "wb") as file:
                file.write(content)


def objects_for(files: Mapping[bytes, tuple[bytes, bytes]], depth: int = 0) -> Iterator[Object]:
    """Yields the objects that git would make for these paths, modes and contents. The whole tree comes last."""
    entries: dict[bytes, tuple[bytes, Object]] = {}
    folders: dict[bytes, dict[bytes, tuple[bytes, bytes]]] = {}
    for path, (mode, content) in files.items():
        name, slash, rest = path.partition(b"/")
        _require_name(name)
        if slash:
            folders.setdefault(name, {})[rest] = mode, content
        else:
            entries[name] = mode, Object("blob", content)
            yield entries[name][1]
    for name, inside in folders.items():
        if name in entries or depth >= 100:
            raise BadInput(f"{_shown(name)} is both a file and a folder, or is more than 100 folders deep.")
        yield from (made := list(objects_for(inside, depth + 1)))
        entries[name] = FOLDER, made[-1]
    names = sorted(entries, key=lambda name: name + b"/" if name in folders else name)
    lines = (b"%s %s\0%s" % (entries[name][0], name, bytes.fromhex(entries[name][1].id())) for name in names)
    yield Object("tree", b"".join(lines))
