"""Hands written files to the ordinary registration and judge."""

import hashlib
from collections.abc import Sequence
from contextlib import suppress

import msgspec

from lemmata import wire
from lemmata.layout import path_of
from lemmata.lean import inspection
from lemmata.lean.checker import Checker
from lemmata.lean.elaboration import Trace, elaborate
from lemmata.lean.names import quoted
from lemmata.lean.verdict import Rejection
from lemmata.service.core.project import Project
from lemmata.service.proofs import judging, submitting
from lemmata.service.statements import publishing
from lemmata.service.statements.registration import fold
from lemmata.store import queries
from lemmata.store.tables import Module, Submission, User


class Problem(Exception):
    """Why something cannot be carried over."""

    def __init__(self, reason: str, message: str, line: int = 0) -> None:
        self.reason, self.message, self.line = reason, message, line


class Registrar:
    def __init__(self, project: Project, checker: Checker, author: User) -> None:
        self._project, self._checker, self._author = project, checker, author

    def occupant(self, module: str) -> Module | None:
        with self._project.database.reading() as session:
            return queries.module_folded(session, fold(module))

    def publish(self, module: str, text: str) -> Module:
        (job,) = publishing.enqueue(
            self._project, self._author, [publishing.SentFile.of(wire.Upload(path_of(module), text))]
        )
        if not (published := publishing.run(self._project, job, may_wait=False)):
            messages = msgspec.convert(job.messages, list[wire.Message])
            line = min((message.line for message in messages if message.severity == "error"), default=0)
            raise Problem(job.reason, job.error_message, line)
        registered = self.occupant(published)
        assert registered
        return registered

    def state(self, module: str, name: str, original: str, texts: Sequence[str]) -> Module:
        """Registers the first text that compiles to the type whose fingerprint is `original`."""
        if existing := self.occupant(module):
            while existing.replaced_by and (later := self.occupant(existing.replaced_by)):
                existing = later
            if self._inspect(f"import {quoted(existing.module)}", name).hashes.get(name) != original:
                raise Problem("name_taken", f"`{name}` is registered with another type. See `lemmata restate`.")
            return existing
        for text in texts:
            found = self._inspect(text, name)
            if not found.error and found.hashes.get(name) == original:
                return self.publish(module, text)
        if found.error:
            raise Problem("compile_error", f"In a file of its own, the statement has an error.\n{found.error}")
        raise Problem("type_differs", "In a file of its own, the statement does not have the original's type.")

    def submit(self, theorem: Module, texts: Sequence[str]) -> Submission:
        """Submits the first text that compiles, or else the last, so that only one attempt is on record."""
        with self._project.database.reading() as session:
            digests = {text: hashlib.sha256(text.encode()).hexdigest() for text in texts}
            sent = [text for text in texts if queries.same_bytes(session, theorem.id, digests[text])]
        text = sent[0] if sent else next((text for text in texts[:-1] if not self._has_error(text)), texts[-1])
        attempt = judging.prepare(self._project, theorem.uid, text.encode(), "prove", None)
        return submitting.enqueue(self._project, self._author.id, attempt, None)[0]

    def objection(self, submission: Submission) -> Problem | None:
        """Reads a judged submission again, and returns why it was rejected, or None if it was accepted."""
        with self._project.database.reading() as session:
            judged = session.get_one(Submission, submission.id)
        return None if judged.status in wire.ACCEPTING else Problem(judged.reason, judged.error_message)

    def _inspect(self, text: str, name: str) -> inspection.Fingerprints:
        try:
            return inspection.fingerprints(self._checker.machinery, inspection.job_for(self._checker, text), [name])
        except Rejection as rejection:
            raise Problem(rejection.reason, rejection.text) from None

    def _has_error(self, text: str) -> bool:
        """Returns whether a text fails to compile. A time-out does not count, since more imports would not mend it."""
        with suppress(Rejection):
            job = inspection.job_for(self._checker, text)
            return elaborate(self._checker.machinery, job, "warm", Trace()).description is None
        return False
