"""Asks Lean about a file without judging it. The file's own code runs, in the sandbox, and can forge the answers."""

from collections.abc import Sequence
from dataclasses import replace
from typing import TypeVar

import msgspec

from lemmata.layout import SOLUTION_PREFIX
from lemmata.lean.checker import Checker
from lemmata.lean.elaboration import MAX_MESSAGE_LENGTH, Trace
from lemmata.lean.engine import Job
from lemmata.lean.machinery import Machinery
from lemmata.lean.names import as_source
from lemmata.lean.process import Answer, LeanError
from lemmata.lean.verdict import reject
from lemmata.lean.warm_engine import opened
from lemmata.wire import TracedDeclaration

T = TypeVar("T")
_PART_OF = {
    "outline": "import",
    "fingerprints": "import",
    "probe": "probes",
    "derive_negation": "negation",
    "tactics": "tactics",
    "describe_declarations": "lookup",
}
_PATIENCE = 3
"""Here a file's proofs are elaborated one after another, and more is made of them."""


class Wording(msgspec.Struct, frozen=True):
    """A theorem's type as text."""

    preface: str
    """What goes before the theorem."""
    signature: str
    """What follows its name and universes."""
    fingerprint: str
    """Of the type that this text gives. It may differ from the original's in how an instance is reached."""


class Fingerprints(msgspec.Struct, frozen=True):
    error: str
    """The file's first error."""
    hashes: dict[str, str]
    """Equal for two constants that mean the same. Fingerprint.lean has the details."""
    wordings: dict[str, Wording] = {}


def ask(
    machinery: Machinery,
    job: Job,
    op: str,
    kind: type[T],
    collect: Sequence[str] = (),
    seconds: float = 0,
    **fields: object,
) -> Answer[T]:
    limits = replace(machinery.limits, seconds=seconds or _PATIENCE * machinery.limits.seconds)
    machinery.runtime.require(_PART_OF[op])
    try:
        with opened(machinery, job, limits) as process:
            return process.call(op, kind, limits, collect, **fields)
    except LeanError as error:
        raise reject("compile_error", detail=str(error)[:MAX_MESSAGE_LENGTH]) from None


def header_of(imports: Sequence[str]) -> str:
    return "".join(f"import {as_source(module)}\n" for module in imports)


def job_for(checker: Checker, text: str, module: str = f"{SOLUTION_PREFIX}inspected") -> Job:
    """Returns the job for a file that imports only registered modules and the library."""
    header = checker.header(text)
    return checker.modules.job(module, text, header, checker.modules.scope(header.imports), Trace(), keep=False)


def fingerprints(
    machinery: Machinery, job: Job, names: Sequence[str], shallow: Sequence[str] = (), worded: Sequence[str] = ()
) -> Fingerprints:
    """Returns the hashes of these constants, except those that the file neither declares nor imports.

    The hash of one that is `shallow` takes other constants by name. One that is `worded` also gets a wording.
    """
    return ask(machinery, job, "fingerprints", Fingerprints, names=names, shallow=shallow, worded=worded).value


def tactics(machinery: Machinery, job: Job) -> list[TracedDeclaration]:
    return ask(machinery, job, "tactics", list[TracedDeclaration]).value
