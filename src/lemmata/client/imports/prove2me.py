"""`import` for a Prove2Me folder or snapshot, whose files are registered and judged as they are."""

import json
import os
from collections import defaultdict
from dataclasses import replace
from functools import partial
from itertools import takewhile
from pathlib import Path

from lemmata import wire
from lemmata.client.api import Client
from lemmata.client.imports.folders import Folder, lean_files
from lemmata.client.workspace.sync import Report, Syncer, when_there_is_room
from lemmata.errors import BadInput
from lemmata.layout import LEAN_FOLDERS, PREFIXES, path_of, read_file, slug_of_name

_IN_FLIGHT = 64
_HEADER = "-- Prove2me | solution"
_SETTLED: dict[str, wire.Outcome] = {"Proved": "proved", "Disproved": "disproved"}


def _has_layout(folder: Path) -> bool:
    return any(next(folder.glob(pattern), None) for pattern in ("Theorems/Thm_*.lean", "Definitions/Def_*.lean"))


def is_inner_root(folder: Path) -> bool:
    """Returns whether a folder inside another has Prove2Me's layout. A library may have a `Theorems/` of its own."""
    has_solutions = next(folder.glob("Solutions/Sol_*.lean"), None) is not None
    return (has_solutions or folder.parent.name == "envs") and _has_layout(folder)


def find_root(folder: Path, look_inside: bool) -> Path | None:
    """Returns the folder that has `Theorems/`, if `folder` is one, is in one, is a snapshot, or only wraps one."""
    if (root := _root_at(folder)) or not look_inside:
        return root
    files = list(lean_files(folder))
    inner = Path(os.path.commonpath([file.parent for file in files])) if files else folder
    for each in reversed([each for each in (inner, *inner.parents) if folder in each.parents]):
        if (root := _root_at(each)) and is_inner_root(root):
            return root
    return None


def _root_at(folder: Path) -> Path | None:
    if folder.name in LEAN_FOLDERS and _has_layout(folder.parent):
        return folder.parent
    if (folder / "MANIFEST.json").is_file() and (folder / "envs").is_dir():
        try:
            environments = json.loads(read_file(folder / "MANIFEST.json"))["environments"]
            return folder / "envs" / Path(next(each["dir"] for each in environments if each["is_default"])).name
        except (ValueError, KeyError, TypeError, StopIteration):
            raise BadInput(f"{folder}/MANIFEST.json names no default environment. Give a folder of envs/.") from None
    snapshot = folder if folder.name == "envs" else folder / "envs"
    if not _has_layout(folder) and (found := sorted(filter(_has_layout, snapshot.glob("*")))):
        if len(found) > 1:
            listed = ", ".join(f"envs/{each.name}" for each in found)
            raise BadInput(f"{folder} has several environments, and no MANIFEST.json to choose. Give one of {listed}.")
        return found[0]
    # A workspace's own statements are no reason to pass over the project around them.
    has_others = (folder / "lemmata.toml").exists() and any(
        path.relative_to(folder).parts[0] not in (*LEAN_FOLDERS, "Proofs") for path in lean_files(folder)
    )
    return folder if _has_layout(folder) and not has_others else None


def _provenance(text: str) -> tuple[str, wire.Intent]:
    """Returns the theorem and the intent in a snapshot's comment. They only say what to try: the judge decides."""
    lines = list(takewhile(lambda line: line.startswith("--"), text[:4096].splitlines()))
    if not lines or not lines[0].startswith(_HEADER):
        return "", "either"
    status = next((line for line in lines if line.startswith("-- status")), "")
    intent: wire.Intent = "disprove" if "(disprove)" in status else "prove" if "(prove)" in status else "either"
    return lines[0].partition(" for ")[2].strip(), intent


class Importer(Folder):
    def __init__(self, client: Client, root: Path, report: Report) -> None:
        super().__init__(client, root)
        self._report, self._syncer = report, Syncer(self.persistent, None, report)
        self._submitted: list[str] = []
        self._statements = {path.stem.removeprefix("Thm_"): path for path in self._files("Theorems", "Thm_")}
        self._targets = {path: self._target_of(path) for path in self._files("Solutions", "Sol_")}
        self._solutions: defaultdict[str, list[Path]] = defaultdict(list)
        for path in sorted(self._targets, key=lambda path: (len(path.name), path.name)):
            self._solutions[self._targets[path]].append(path)

    def run(self, given: list[Path]) -> wire.Imported:
        """Imports these paths. A file brings what it imports, and a statement brings its solutions."""
        if any(path.is_dir() for path in given):
            paths = [*self._files("Definitions", "Def_"), *self._statements.values()]
            paths += [path for solutions in self._solutions.values() for path in solutions]
        else:
            slugs = [self._targets.get(path) or path.stem.removeprefix("Thm_") for path in given]
            starts = [path for slug in slugs for path in self._files_for(PREFIXES["problem"] + slug)]
            paths = list(self.closure([*starts, *given], self._files_for))
        if not paths:
            raise BadInput(f"{self.root} has no statements or definitions.")
        with self.client.cancelling_on_interrupt(self._syncer.queued):
            theorems = self._register([path for path in paths if path not in self._targets])
        with self.client.cancelling_on_interrupt(self._submitted):
            sketched = self._judge([path for path in paths if path in self._targets])
        for done, item in enumerate(theorems):
            self._report(wire.Progress("Reading the statuses", done, len(theorems)))
            status = self.persistent.theorem(item.name).status
            outcome = _SETTLED.get(status, "sketch" if item.name in sketched else "leaf")
            self.items.append(replace(item, outcome=outcome))
        return wire.Imported.of(sorted(self.items, key=lambda item: item.file))

    def _files(self, folder: str, prefix: str) -> list[Path]:
        return [path for path in lean_files(self.root / folder) if path.name.startswith(prefix)]

    def _target_of(self, path: Path) -> str:
        """Returns a solution's slug. `Sol_a_2` may be for `a` or `a_2`, and is opened only if both exist."""
        slug = path.stem.removeprefix("Sol_")
        shorter, _, number = slug.rpartition("_")
        if not number.isdecimal() or shorter not in self._statements:
            return slug
        if slug not in self._statements:
            return shorter
        named, _ = _provenance(read_file(path).decode("utf-8-sig", "replace"))
        return shorter if slug_of_name(named) == shorter else slug

    def _files_for(self, module: str) -> list[Path]:
        if not module.startswith(tuple(PREFIXES.values())) or not (path := self.root / path_of(module)).is_file():
            return []
        return [path, *self._solutions[module.removeprefix(PREFIXES["problem"])]]

    def _register(self, paths: list[Path]) -> list[wire.ImportedItem]:
        """Returns the statements, whose outcome is not yet known."""
        files = {path.name.encode(errors="replace").decode(): self.label(path) for path in paths}
        synced, theorems = self._syncer.add(paths), []
        for job in synced.registered:
            item = wire.ImportedItem(
                kind="definition", name=job.name, file=files[job.file], outcome="definition", path=job.path
            )
            if job.kind == "problem":
                theorems.append(replace(item, kind="theorem"))
            else:
                self.items.append(item)
        self.items += [
            wire.ImportedItem(
                kind="theorem" if refusal.file.startswith("Thm_") else "definition",
                name=refusal.file.partition("_")[2].removesuffix(".lean"),
                file=files[refusal.file],
                outcome="lost",
                reason=refusal.reason,
                message=refusal.error_message,
            )
            for refusal in synced.refused
        ]
        return theorems

    def _judge(self, paths: list[Path]) -> set[str]:
        """Returns the theorems that have an accepted proof or sketch."""
        sketched = set()
        for start in range(0, len(paths), _IN_FLIGHT):
            sent = [(path, self._send(path)) for path in paths[start : start + _IN_FLIGHT]]
            for done, (path, submission) in enumerate(sent, start + 1):
                if submission and (verdict := self.persistent.verdict(submission)).status not in wire.ACCEPTING:
                    self._lose(path, verdict.reason, verdict.error_message)
                elif submission and verdict.proof_type == "prove":
                    sketched.add(verdict.theorem_name)
                self._report(wire.Progress("Judging", done, len(paths)))
        return sketched

    def _send(self, path: Path) -> wire.Submission | None:
        if (text := self.read(path)) is None:
            return None
        name, intent = _provenance(text)
        submit = partial(self.persistent.submit, name or self._targets[path], text, intent, wait=False)
        try:
            submission = when_there_is_room(submit, self._report)
        except BadInput as error:
            self._lose(path, "bad_input", str(error))
            return None
        if not submission.duplicate:
            self._submitted.append(submission.id)
        return submission

    def _lose(self, path: Path, reason: str, message: str) -> None:
        name, file = self._targets[path], self.label(path)
        self.items.append(
            wire.ImportedItem(kind="proof", name=name, file=file, outcome="lost", reason=reason, message=message)
        )
