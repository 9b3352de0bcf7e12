"""Finds a stub in a revision that the checks have used in place of a real dependency."""

import re
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from lemmata import git_objects, wire
from lemmata.git_objects import Load
from lemmata.service.core.task_board import Version

Files = dict[PurePosixPath, str]
"""Each file's blob, by its path."""


def _files(tree: str | None, load: Load) -> Files:
    entries = git_objects.listing(tree, load) if tree else []
    plain = (entry for entry in entries if entry.mode in (git_objects.FILE, git_objects.PROGRAM))
    return {PurePosixPath(entry.path.decode(errors="surrogateescape")): entry.id for entry in plain}


def _namesakes(ours: Files, theirs: Files) -> Iterator[tuple[PurePosixPath, PurePosixPath]]:
    """Yields each of our files whose path ends with the whole path of one of theirs, with that one."""
    for path in ours:
        endings = (PurePosixPath(*path.parts[start:]) for start in range(len(path.parts)))
        yield from ((path, ending) for ending in endings if ending in theirs)


def _is_on_a_search_path(name: str, texts: Collection[bytes]) -> bool:
    """Returns whether a text searches the dependency, as `PYTHONPATH="lib:$DEPS/name"` or `-I $DEPS/name` does."""
    pattern = rb"""((?i:path)=|:|-[IL] ?)"?\$\{?DEPS\}?"?/%s(?![\w.-])""" % re.escape(name.encode())
    return any(re.search(pattern, text) for text in texts)


@dataclass(frozen=True)
class _Namesake:
    ours: Path
    real: Path
    is_copy: bool
    is_interface: bool
    """Whether the dependency's contract shows that parents use this very file. Each may have its own Makefile."""


@dataclass(frozen=True)
class _Dependency:
    name: str
    files: list[Path]
    namesakes: list[_Namesake]
    is_expected: bool


class StandIns:
    def __init__(
        self,
        contract: wire.Contract,
        real: Mapping[str, Version],
        trees: Mapping[str, str],
        load: Load,
        places: Mapping[str, Path],
    ) -> None:
        """Finds files named as those of the `real` dependencies. `places` says where each of `trees` is written out."""
        self._revision, self._dependencies = places["revision"], list[_Dependency]()
        if not real:
            return
        ours, texts = _files(trees["revision"], load), [check.command.encode() for check in contract.checks]
        texts += (blob.data for _, blob in load(set(_files(trees["contract"], load).values())))
        for name, version in real.items():
            theirs, folder = _files(trees[f"deps/{name}"], load), places[f"deps/{name}"]
            mocked, home = _files(version.mock, load), PurePosixPath(version.contract.artifact)
            has_own_folder = home not in (PurePosixPath(), PurePosixPath(contract.artifact))
            namesakes = [
                _Namesake(
                    self._revision / path,
                    folder / same,
                    is_copy=ours[path] == theirs[same],
                    is_interface=same in mocked or (has_own_folder and path == home / same),
                )
                for path, same in _namesakes(ours, theirs)
            ]
            files = [folder / path for path in theirs]
            self._dependencies.append(_Dependency(name, files, namesakes, _is_on_a_search_path(name, texts)))

    def to_watch(self) -> Iterator[Path]:
        for dependency in self._dependencies:
            yield from dependency.files
            yield from (namesake.ours for namesake in dependency.namesakes)

    def fault(self, opened: set[Path]) -> str | None:
        for dependency in self._dependencies:
            used = [namesake for namesake in dependency.namesakes if namesake.ours in opened]
            read = opened.intersection(dependency.files) | {namesake.real for namesake in used if namesake.is_copy}
            for namesake in used:
                if namesake.real not in read and (namesake.is_interface or not read):
                    return (
                        f"The checks read the revision's `{namesake.ours.relative_to(self._revision)}` and never the "
                        f"real one of `{dependency.name}`, in $DEPS/{dependency.name}. Remove or rename that file."
                    )
            if dependency.is_expected and dependency.files and not read:
                return (
                    f"The checks search $DEPS/{dependency.name}, and passed without reading any file of it. "
                    f"Use the real `{dependency.name}`, and remove what stands in for it."
                )
        return None
