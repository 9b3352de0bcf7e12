"""Has Lean look for a cheap proof or disproof of a statement. Probe.lean does the looking."""

import msgspec

from lemmata.lean import inspection
from lemmata.lean.checker import Checker
from lemmata.wire import ProbeKind


class Lead(msgspec.Struct, frozen=True):
    kind: ProbeKind
    detail: str
    text: str


def find_leads(checker: Checker, module: str, name: str, imports: list[str], seconds: int) -> list[Lead]:
    """Returns at most one lead, whose text is a whole file. Until the judge has seen it, it is only a guess."""
    job = inspection.job_for(checker, inspection.header_of([module]))
    # Lean looks at the clock only between tactics, so the watchdog has the last word.
    found = inspection.ask(
        checker.machinery, job, "probe", list[Lead], (), 2 * seconds, name=name, milliseconds=1000 * seconds
    )
    preamble = inspection.header_of(imports) + ("\n" if imports else "")
    return [Lead(lead.kind, lead.detail[:500], preamble + lead.text) for lead in found.value[:1]]
