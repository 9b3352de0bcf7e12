"""Has Lean look for a cheap proof or disproof of a statement. Probe.lean does the looking."""

from dataclasses import replace

import msgspec

from lemmata.layout import SOLUTION_PREFIX, STATEMENT_PREFIX
from lemmata.lean import warm_engine
from lemmata.lean.checker import Checker
from lemmata.lean.elaboration import Trace
from lemmata.lean.headers import Header
from lemmata.lean.host import Base
from lemmata.lean.names import as_source
from lemmata.wire import ProbeKind


class Lead(msgspec.Struct, frozen=True):
    kind: ProbeKind
    detail: str
    text: str


def _header(imports: list[str]) -> str:
    return "".join(f"import {as_source(module)}\n" for module in imports)


def find_leads(checker: Checker, module: str, name: str, imports: list[str], seconds: int) -> list[Lead]:
    """Each lead's text is a whole file. Until the judge has seen it, it is only a guess."""
    machinery, header = checker.machinery, Header((module,), is_module=False)
    solution = SOLUTION_PREFIX + module.removeprefix(STATEMENT_PREFIX)
    scope = checker.modules.scope(header.imports)
    job = checker.modules.job(solution, _header([module]), header, scope, Trace(), keep=False)
    # Lean looks at the clock only between tactics.
    limits = replace(machinery.limits, seconds=2 * seconds)

    def on(base: Base) -> list[Lead]:
        with warm_engine.opened(machinery.pool, base, job, limits) as worker:
            return worker.call("probe", list[Lead], limits, name=name, milliseconds=1000 * seconds).value

    preamble = _header(imports) + ("\n" if imports else "")
    return [Lead(lead.kind, lead.detail[:500], preamble + lead.text) for lead in warm_engine.on_best_host(job, on)[:1]]
