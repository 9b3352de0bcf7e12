"""`add` and `sync`: sends a folder's files to the server."""

import hashlib
import os
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import TypeVar

from lemmata import case_clashes, wire
from lemmata.client.api import Client
from lemmata.client.workspace.pull import Puller
from lemmata.errors import BadInput, NotFound, Refused, TooMany
from lemmata.layout import PROOFS, STATEMENT_PREFIX, decode, fold, path_of, read_file, without_bom

T = TypeVar("T")
Report = Callable[[wire.Progress], None]
_BATCH_BYTES, _BATCH_FILES = 2**19, 500
_PROGRESS_STEPS, _JOBS_PER_WAIT = 10, 50
_SUBMISSIONS_IN_FLIGHT = 64
_LONGEST_PAUSE_SECONDS = 5


@dataclass(frozen=True)
class Refusal:
    file: str
    reason: str
    error_message: str
    status: wire.JobStatus = "FAILED"
    truncated: str = ""


@dataclass(frozen=True)
class Judged:
    file: str
    submission: wire.Submission


@dataclass
class Synced:
    registered: list[wire.PublishJob] = field(default_factory=list)
    refused: list[Refusal] = field(default_factory=list)
    judged: list[Judged] = field(default_factory=list)
    unchanged: int = 0
    drift: list[wire.Drift] = field(default_factory=list)
    restored: list[str] = field(default_factory=list)
    backups: list[str] = field(default_factory=list)
    renamed: list[wire.Renamed] = field(default_factory=list)


def _lean_files(root: Path, folder: str) -> list[str]:
    """Returns a folder's Lean files, relative to `root`. Hidden ones, such as editors' swap files, are left out."""
    found, folders = [], [folder]
    for inner in folders:
        with suppress(OSError), os.scandir(f"{root}/{inner}") as entries:
            for entry in entries:
                if entry.name.startswith("."):
                    continue
                if entry.is_dir():
                    folders.append(f"{inner}/{entry.name}")
                elif entry.name.endswith(".lean"):
                    found.append(f"{inner}/{entry.name}")
    return sorted(found)


def _digest(path: Path) -> str:
    return hashlib.sha256(without_bom(read_file(path))).hexdigest()


def _batches(uploads: Iterable[wire.Upload]) -> Iterator[list[wire.Upload]]:
    batch: list[wire.Upload] = []
    size = 0
    for upload in uploads:
        if len(batch) == _BATCH_FILES or (batch and size + len(upload.content) + 200 > _BATCH_BYTES):
            yield batch
            batch, size = [], 0
        batch.append(upload)
        size += len(upload.content) + 200
    if batch:
        yield batch


def when_there_is_room(send: Callable[[], T], report: Report) -> T:
    """Sends again for as long as the limit on jobs refuses. It does not wait for a spent hourly allowance."""
    while True:
        try:
            return send()
        except TooMany as error:
            if not error.retry_after or error.retry_after > _LONGEST_PAUSE_SECONDS:
                raise
            report(wire.Progress("Waiting for earlier jobs", 0, 0))
            time.sleep(error.retry_after)


class Syncer:
    def __init__(self, client: Client, root: Path | None, report: Report = lambda _: None, full: bool = False) -> None:
        """With `full`, the reason for a refusal is not cut."""
        self._client, self._root, self._report, self._full = client, root, report, full
        self.result = Synced()
        self.queued: list[str] = []
        """The ids of the publish jobs that it has started."""

    def add(self, paths: list[Path]) -> Synced:
        uploads = list(self._uploads(paths))
        # A batch may have been sent ahead of one that it imports from.
        while (retry := self._publish(uploads)) and len(retry) < len(uploads):
            uploads = [upload for upload, _ in retry]
        self.result.refused += [refusal for _, refusal in retry]
        return self.result

    def sync(self, restore: bool = False, set_aside: bool = False) -> Synced:
        assert self._root is not None
        # A server with a URL has files of its own, and how they stand is not this folder's concern.
        is_remote = self._client.transport.is_remote
        if restore:
            restored = Puller(self._client, self._root).restore() if is_remote else self._client.restore()
            self.result.restored, self.result.backups = restored.restored, restored.backups
            if not is_remote:  # before a statement of ours is registered over their definition of the same name
                self.result.renamed = [file for file in self._client.rename_namesakes(proofs=False) if file.new_path]
        listing = self._client.set_aside() if set_aside else self._client.registered_files()
        if listing.waiting_for and not is_remote:
            raise Refused(listing.waiting_for)
        self.result.drift = [] if is_remote else listing.drift
        known = {file.path: file for file in listing.files}
        position = {path: number for number, path in enumerate(known)}
        drifted = {drift.path for drift in self.result.drift}

        def is_stored(name: str) -> bool:
            # The workspace's own server has just compared its files with their hashes.
            stored = name in known and known[name].stored
            stored = stored and (not is_remote or known[name].sha256 == _digest(root / name))
            if stored:
                self.result.unchanged += 1
            return stored

        def unseen(*folders: str) -> list[Path]:
            names = (name for folder in folders for name in _lean_files(root, folder))
            fresh = [name for name in names if name not in drifted and not is_stored(name)]
            return [root / name for name in sorted(fresh, key=lambda name: position.get(name, len(position)))]

        root = self._root
        # Where two theorems share a file or a folder, its name does not say which of them it is for.
        clashing = {fold(path): (path, other) for path, other in case_clashes.clashes(root, known).items()}

        def is_plain(file: Path, registered: str) -> bool:
            if pair := clashing.get(fold(registered)) if clashing else None:
                self.result.refused.append(Refusal(self._name(file), "case_clash", case_clashes.describe(*pair)))
            return not pair

        self.add([path for path in unseen("Definitions", "Theorems") if is_plain(path, self._name(path))])
        proofs = [(path, STATEMENT_PREFIX + path.relative_to(root).parts[1]) for path in unseen(PROOFS)]
        solutions = [
            (path, path.stem.removeprefix("Sol_"))
            for path in map(root.joinpath, _lean_files(root, "Solutions"))
            if path.name.startswith("Sol_")
        ]
        proofs = [(path, module) for path, module in proofs if is_plain(path, path_of(module))]
        solutions = [(path, slug) for path, slug in solutions if is_plain(path, path_of(STATEMENT_PREFIX + slug))]
        self._judge(proofs + self._not_yet_accepted(solutions, listing))
        outdated = {file.path for file in listing.files if file.outdated}
        if restore and not is_remote:
            self.result.renamed += self._client.rename_namesakes()
            outdated |= {file.path for file in self.result.renamed if file.new_path}
        self.result.refused = [refusal for refusal in self.result.refused if refusal.file not in outdated]
        self.result.judged = [
            e for e in self.result.judged if e.file not in outdated or e.submission.status in wire.ACCEPTING
        ]
        return self.result

    def _not_yet_accepted(self, files: list[tuple[Path, str]], listing: wire.RegisteredFiles) -> list[tuple[Path, str]]:
        """Returns the files that are worth sending: neither accepted already, nor a starter that nobody has edited."""
        stale, wanted = set(listing.stale), []
        current = (file for file in listing.files if file.stored and not file.outdated and file.path not in stale)
        accepted = {(file.target, file.sha256) for file in current}
        for path, slug in files:
            with suppress(BadInput):  # which is reported when the file is sent
                if (STATEMENT_PREFIX + slug, _digest(path)) in accepted or self._is_starter(path, slug):
                    self.result.unchanged += 1
                    continue
            wanted.append((path, slug))
        return wanted

    def _is_starter(self, path: Path, slug: str) -> bool:
        content = read_file(path)
        is_unfinished = b"sorry" in content or b"admit" in content  # spares the others a request
        return is_unfinished and content == self._client.starter(slug).content.encode()

    def _name(self, path: Path) -> str:
        """Returns the name to send for a file: its path if it is in the workspace, or else its bare name."""
        path = path.parent.resolve() / path.name
        name = path.relative_to(self._root).as_posix() if self._root and path.is_relative_to(self._root) else path.name
        return name.encode(errors="replace").decode()

    def _refuse(self, file: str, error: BadInput) -> None:
        self.result.refused.append(Refusal(file, "bad_input", str(error)))

    def _uploads(self, paths: list[Path]) -> Iterator[wire.Upload]:
        for path in paths:
            try:
                yield wire.Upload(self._name(path), decode(read_file(path), self._name(path)))
            except BadInput as error:
                self._refuse(self._name(path), error)

    def _upload(self, batch: list[wire.Upload]) -> list[wire.PublishJob]:
        jobs = when_there_is_room(partial(self._client.upload, batch), self._report)
        self.queued += [job.id for job in jobs]
        return jobs

    def _publish(self, uploads: list[wire.Upload]) -> list[tuple[wire.Upload, Refusal]]:
        """Returns the files that were refused for an unknown import."""
        sent: list[tuple[wire.Upload, wire.PublishJob]] = []
        for batch in _batches(uploads):
            try:
                sent += zip(batch, self._upload(batch), strict=True)
            except BadInput as error:
                for upload in batch:
                    self._refuse(upload.path, error)
        retry = []
        for (upload, _), job in zip(sent, self._settled([job.id for _, job in sent]), strict=True):
            refusal = Refusal(job.file, job.reason, job.error_message, job.status, job.truncated)
            if job.status == "PUBLISHED":
                self.result.registered.append(job)
            elif job.reason == "unknown_import":
                retry.append((upload, refusal))
            else:
                self.result.refused.append(refusal)
        return retry

    def _settled(self, ids: list[str]) -> Iterator[wire.PublishJob]:
        """Yields the jobs once they have ended. It waits for a few at a time, so that the progress bar moves."""
        step = min(len(ids) // _PROGRESS_STEPS + 1, _JOBS_PER_WAIT)
        for start in range(0, len(ids), step):
            self._report(wire.Progress("Registering", start, len(ids)))
            jobs = self._client.settled(ids[start : start + step], self._full)
            self._report(wire.Progress("Registering", start + len(jobs), len(ids)))
            yield from jobs

    def _submit(self, theorem: str, content: bytes) -> wire.Submission:
        try:
            return self._client.submit(theorem, content, "either", wait=False)
        except NotFound:
            # Prove2Me names a theorem's second proof `Sol_<slug>_2.lean`.
            slug, _, number = theorem.rpartition("_")
            if not (slug and number.isdecimal()):
                raise
            return self._client.submit(slug, content, "either", wait=False)

    def _judge(self, files: list[tuple[Path, str]]) -> None:
        in_flight: deque[Judged] = deque()
        judged: list[Judged] = []

        def collect(leave: int) -> None:
            while len(in_flight) > leave:
                sent = in_flight.popleft()
                judged.append(Judged(sent.file, self._client.verdict(sent.submission)))
                self._report(wire.Progress("Judging", min(len(judged) + skipped, len(files)), len(files)))

        skipped = 0
        for path, theorem in files:
            try:
                submission = when_there_is_room(partial(self._submit, theorem, read_file(path)), self._report)
            except BadInput as error:
                self._refuse(self._name(path), error)
                skipped += 1
                continue
            if submission.duplicate and submission.status != "PENDING":
                self.result.unchanged += 1
                skipped += 1
            else:
                in_flight.append(Judged(self._name(path), submission))
                collect(leave=_SUBMISSIONS_IN_FLIGHT - 1)
        collect(leave=0)
        # A later file may have closed the children of an earlier one.
        for entry in judged:
            is_sketch = entry.submission.status == "SKETCH_ACCEPTED"
            self.result.judged.append(
                Judged(entry.file, self._client.submission(entry.submission.id)) if is_sketch else entry
            )
