"""Judges a file as it is, and completes a disproof that has the negation pushed in. Negation.lean derives the rest."""

from dataclasses import replace

from lemmata.lean import inspection
from lemmata.lean.checker import Accepted, Candidate, Checker, Question
from lemmata.lean.elaboration import Trace
from lemmata.lean.verdict import Rejection
from lemmata.settings import Engine
from lemmata.wire import Intent

_NOTE = "\n\n-- Appended by Lemmata: the statement's plain negation, from `solution`.\n"


def derivation(checker: Checker, candidate: Candidate, trace: Trace) -> str:
    """Returns what to append to the file, or an empty string. Until the judge has seen it, it is only a guess."""
    job = inspection.job_for(checker, inspection.header_of([*candidate.header.imports, candidate.target]))
    name = checker.modules.stored(candidate.target_scope, trace)[candidate.target].about.name
    seconds = (trace.limits or checker.machinery.limits).seconds
    found = inspection.ask(checker.machinery, job, "derive_negation", str, (), seconds, text=candidate.text, name=name)
    return _NOTE + found.value if found.value else ""


def without_derivation(content: bytes) -> bytes:
    """Returns a stored file as its author sent it."""
    return content.rpartition(_NOTE.encode())[0] or content


def judge_completed(
    checker: Checker,
    candidate: Candidate,
    intent: Intent,
    engine: Engine,
    trace: Trace,
    question: Question | None = None,
) -> Accepted:
    """Returns what `Checker.judge_proof` does, except that a disproof may be accepted with an `appendix`."""
    try:
        return checker.judge_proof(candidate, intent, engine, trace, question)
    except Rejection as rejection:
        if rejection.reason != "wrong_type" or intent == "prove" or not checker.machinery.runtime.has("negation"):
            raise
        as_sent = rejection
    try:
        appendix = derivation(checker, candidate, trace)
        completed = replace(candidate, text=candidate.text + appendix)
        # A clone sends the stored file again, and must not find it too large.
        if appendix and len(completed.text.encode()) <= checker.machinery.settings.source_mb * 2**20:
            accepted = checker.judge_proof(completed, "disprove", engine, trace, question)
            return replace(accepted, appendix=appendix, messages=as_sent.messages)
    except Rejection as rejection:
        if rejection.status == "ERROR":
            raise
    raise as_sent
