"""`watch`: checks a solution when it is saved, records it when it passes, and follows the frontier.

Registered files never change, and a statement can compile long before it is right. So a draft in
Theorems/ or Definitions/ is registered only together with a passing solution that uses it.
"""

import threading
import time
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import watchfiles

from lemmata import case_clashes, wire
from lemmata.client.api import Client
from lemmata.errors import BadInput, LemmataError, NotFound
from lemmata.files import stamp
from lemmata.layout import LEAN_FOLDERS, decode, module_at, path_of, read_file

_PATTERNS = ("Definitions/Def_*.lean", "Theorems/Thm_*.lean", "Solutions/Sol_*.lean")
_QUIET_MS = 150
"""A burst of writes is one save, which ends with this long a pause."""
_TICK_MS = 300
_RETRY_SECONDS = 3
_LONG_AGO = 1
"""A stream that resumes after this event opens with a `reset`, which stands for all that came before it."""
_LEAVES_SHOWN = 10


@dataclass(frozen=True)
class Checked:
    """A verdict, which is a `Submission` if it was recorded. It points into `source`, the text of `file`."""

    file: str
    source: str
    verdict: wire.Check


@dataclass(frozen=True)
class Notice:
    file: str
    text: str


@dataclass(frozen=True)
class Registered:
    job: wire.PublishJob


@dataclass(frozen=True)
class Frontier:
    """The open leaves under each root."""

    roots: dict[str, wire.Leaves]


Event = Checked | Notice | Registered | Frontier


def _is_source(name: Path) -> bool:
    """Returns whether a path is a definition, statement or solution, and so no swap, backup or temporary file."""
    return any(Path(name.parts[0], name.name).match(pattern) for pattern in _PATTERNS)


def saves(root: Path, stop: threading.Event) -> Iterator[set[str]]:
    """Yields the files that have been written, a few times a second. After the first yield, none is missed."""
    folders = [root / folder for folder in LEAN_FOLDERS]

    def present() -> set[str]:
        return {str(path) for folder in folders for path in folder.rglob("*.lean")}

    stamps = {path: stamp(path) for path in present()}
    while not stop.is_set():
        for folder in folders:
            folder.mkdir(exist_ok=True)
        batches = watchfiles.watch(
            *folders, watch_filter=None, step=_QUIET_MS, rust_timeout=_TICK_MS, yield_on_timeout=True, stop_event=stop
        )
        for number, changes in enumerate(batches):
            touched = {path for _, path in changes} | (set() if number else present())
            if any(change != watchfiles.Change.modified and Path(path) in folders for change, path in changes):
                break  # git or an editor has replaced a folder, and the new one is not watched
            fresh = {path: now for path in touched if (now := stamp(path)) and now != stamps.get(path)}
            stamps |= fresh
            names = (Path(path).relative_to(root) for path in fresh)
            yield {name.as_posix() for name in names if _is_source(name)}


class Watcher:
    def __init__(self, client: Client, root: Path, theorem: str | None = None) -> None:
        """Follows the frontier of `theorem`; without one, that of the missions, or else of the project's roots."""
        self._client, self._root, self._theorem = client, root.resolve(), theorem
        self._drafts_of: dict[str, list[str]] = {}
        """For each solution, the unregistered files that it needed when it was last checked."""
        self._frontier_is_stale = threading.Event()
        self.stop = threading.Event()

    def events(self) -> Iterator[Event]:
        """Yields events until `stop` is set. The first is a `Frontier`, and comes once the folders are watched."""
        frontier, shown = self._frontier(), None
        pending: set[str] = set()
        resume = 0.0
        threading.Thread(target=self._listen, daemon=True).start()
        try:
            for saved in saves(self._root, self.stop):
                if shown is None:
                    yield (shown := frontier)
                pending |= saved | {file for file, drafts in self._drafts_of.items() if not saved.isdisjoint(drafts)}
                if time.monotonic() < resume:
                    continue
                try:
                    for file in sorted(pending):
                        yield from self._on_save(file)
                        pending.remove(file)
                    if self._frontier_is_stale.is_set():
                        self._frontier_is_stale.clear()
                        if (frontier := self._frontier()) != shown:
                            yield (shown := frontier)
                    resume = 0
                except LemmataError as error:
                    if not resume:
                        yield Notice("", f"{error}\nTrying again.")
                    self._frontier_is_stale.set()
                    resume = time.monotonic() + _RETRY_SECONDS
        finally:
            self.stop.set()

    def _listen(self) -> None:
        while not self.stop.is_set():
            try:
                for _ in self._client.events(after=_LONG_AGO):
                    self._frontier_is_stale.set()
            except LemmataError:
                self.stop.wait(_RETRY_SECONDS)
            self.stop.wait(_TICK_MS / 1000)

    def _frontier(self) -> Frontier:
        client = self._client
        names = [self._theorem] if self._theorem else [m.main_theorem.theorem_name for m in client.missions().missions]
        names = names or [root.theorem_name for root in client.status().roots]
        return Frontier({name: client.leaves(name, _LEAVES_SHOWN) for name in names})

    def _read(self, file: str) -> str:
        return decode(read_file(self._root / file), file)

    def _on_save(self, file: str) -> Iterator[Event]:
        try:
            # An editor may empty or move a file on its way to saving it.
            if (self._root / file).is_file() and (text := self._read(file)).strip():
                yield from self._solution(file, text) if file.startswith("Solutions/") else self._statement(file, text)
        except BadInput as error:
            yield Notice(file, str(error))

    def _statement(self, file: str, text: str) -> Iterator[Event]:
        try:
            known = self._client.theorem(module_at(file))
        except NotFound:
            if not any(file in drafts for drafts in self._drafts_of.values()):
                yield Notice(
                    file, "A draft. It is registered with the first passing solution that uses it, or by `add`."
                )
        else:
            if text != known.preamble + known.formal_statement:
                yield Notice(file, "This is registered, so edits to it do not count. See `lemmata restate`.")

    def _solution(self, file: str, text: str) -> Iterator[Event]:
        theorem, verdict = Path(file).stem.removeprefix("Sol_"), None
        if not self._drafts_of.get(file):
            with suppress(NotFound):
                verdict = self._client.check(theorem, text, "either", full=True)
        if verdict is None or verdict.reason == "unknown_import":
            verdict, drafts = self._check_drafts(file, theorem, text)
            if verdict.at_fault:
                yield Checked(verdict.at_fault, drafts[verdict.at_fault], verdict)
                return
            if verdict.status in wire.ACCEPTING:
                if unused := [path for path in map(path_of, verdict.unused_imports) if path in drafts]:
                    yield Notice(file, f"Not recorded: it imports the draft {unused[0]} and does not use it.")
                    return
                if any(self._read(path) != content for path, content in drafts.items()):
                    return  # that save is on its way here
                for event in self._register(drafts):
                    yield event
                    if isinstance(event, Notice):
                        return
                del self._drafts_of[file]
        if verdict.status in wire.ACCEPTING:
            verdict = self._client.submit(theorem, text, verdict.proof_type, full=True)
            self._frontier_is_stale.set()
        yield Checked(file, text, verdict)

    def _check_drafts(self, file: str, theorem: str, text: str) -> tuple[wire.DraftCheck, dict[str, str]]:
        """Checks a solution with its drafts, and returns both. Only Lean reads a header, so the server names them."""
        drafts: dict[str, str] = {}
        wanted = self._drafts_of.get(file, [])
        while True:
            drafts |= {path: self._read(path) for path in wanted if self._is_draft(path)}
            verdict = self._client.check_drafts(theorem, text, drafts, "either", full=True)
            self._drafts_of[file] = verdict.needs + verdict.missing
            if not (wanted := [path for path in verdict.missing if path not in drafts and self._is_draft(path)]):
                return verdict, {path: drafts[path] for path in verdict.needs if path in drafts}

    def _is_draft(self, path: str) -> bool:
        """Returns whether a path that the server names is a statement or definition here. No other file is sent."""
        name = Path(path)
        is_there = len(name.parts) == 2 and any(map(name.match, _PATTERNS[:2])) and (self._root / name).is_file()
        return is_there and path in case_clashes.files_beside(self._root, [path])  # and not in another case

    def _register(self, drafts: dict[str, str]) -> Iterator[Event]:
        if not drafts:
            return
        for queued in self._client.upload([wire.Upload(*draft) for draft in drafts.items()]):
            [job] = self._client.settled([queued.id])
            yield Registered(job) if job.status == "PUBLISHED" else Notice(job.file, job.error_message)
