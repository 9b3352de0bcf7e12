"""Asks the judge whether a module still means what it did. The Lean side is native/Lemmata/Compare."""

import hashlib
import re
from collections.abc import Collection, Iterator, Mapping
from dataclasses import replace

import msgspec

from lemmata.lean.cache import ModuleCache
from lemmata.lean.checker import Checker
from lemmata.lean.elaboration import MAX_MESSAGE_LENGTH, Trace
from lemmata.lean.engine import Timings
from lemmata.lean.judge import Judge
from lemmata.lean.machinery import Machinery
from lemmata.lean.process import LeanError
from lemmata.lean.verdict import Rejection
from lemmata.wire import Difference, Place

NO_DECLARATIONS = b"lemmata export 1\n"


class Use(msgspec.Struct, frozen=True):
    """A use of a changed constant of another module."""

    module: str
    constant: str
    name: str


class Comparison(msgspec.Struct, frozen=True, rename="camel"):
    differences: list[Difference] = []
    rests_on: list[Use] = []
    changed: list[str] = []
    """The old constants that have no equal. Helpers are among them, so a harmless change may have some."""


def _cut(text: str) -> str:
    return text if len(text) <= MAX_MESSAGE_LENGTH else f"{text[:MAX_MESSAGE_LENGTH]} [cut short]"


def _shortened(found: Difference) -> Difference:
    places = [Place(_cut(place.old), _cut(place.new)) for place in found.places]
    return replace(found, old=_cut(found.old), new=_cut(found.new), error=_cut(found.error), places=places)


def compare(
    checker: Checker, module: str, text: str, old_terms: bytes, changed: Collection[str], use_kernel: bool = True
) -> Comparison:
    """Compares `old_terms` with the module as the checker's registry has it.

    `changed` holds the constants, or whole modules, that have changed beneath it.
    """
    machinery, trace = checker.machinery, Trace()
    machinery.runtime.require("compare")
    scope = checker.modules.scope((module,))
    library = machinery.library.slice(sorted(scope.library.imports))
    judge = Judge(machinery, machinery.limits, library, checker.modules.stored(scope, trace), trace.timings)
    # A word too many, as from a comment, only makes the judge stricter.
    words = {*re.findall(r"\w+", text), *re.findall(r"[\w'!?]+", text), *re.findall(r"«([^«»]*)»", text)}
    request = {"module": module, "words": sorted(words), "changed": sorted(changed), "useKernel": use_kernel}
    found = judge.ask("compare_meaning", Comparison, old_terms, request).value
    differences = {(each.declaration, each.part): _shortened(each) for each in found.differences}
    return Comparison(list(differences.values()), list(dict.fromkeys(found.rests_on)), found.changed)


def cached_terms(machinery: Machinery, wanted: Mapping[str, str]) -> Iterator[bytes]:
    """Yields the terms with these `meaning` hashes, from the compiled cache of any version of Lemmata.

    `wanted` gives for each hash the name of its statement, which is empty for a definition file.
    """
    missing, names = set(wanted), set(wanted.values())
    for stored in ModuleCache(machinery.compiled).entries():
        if not missing:
            return
        try:
            if stored.about.name not in names:
                continue
            terms = stored.export.read_bytes()
            # An export with no proofs in it is its own meaning.
            if hashlib.sha256(terms).hexdigest() not in wanted and machinery.runtime.has("compare"):
                judge = Judge(machinery, machinery.limits, machinery.library.slice(()), {}, Timings())
                terms = judge.ask("recover_meaning", bool, terms, {}, ["meaning"]).files.get("meaning", b"")
        except (OSError, msgspec.DecodeError, LeanError, Rejection):  # a damaged entry is as good as none
            continue
        if (meaning := hashlib.sha256(terms).hexdigest()) in missing:
            missing.remove(meaning)
            yield terms
