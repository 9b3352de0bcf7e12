"""Probes: a short look at each new statement, since a wrong one wastes days."""

from contextlib import suppress
from dataclasses import asdict

from lemmata import wire
from lemmata.lean.elaboration import Trace
from lemmata.lean.probes import Lead, find_leads
from lemmata.lean.verdict import Rejection
from lemmata.service.core.events import announce
from lemmata.service.core.project import Project
from lemmata.service.core.runner import Runner
from lemmata.service.proofs import judging, submitting
from lemmata.service.team import rights
from lemmata.store import queries
from lemmata.store.tables import Module

_WORDS: dict[wire.ProbeKind, str] = {
    "counterexample": "It is false: {}.",
    "contradictory": "Its hypotheses contradict each other (`{}` shows it), so it says nothing.",
    "trivial": "`{}` proves it. If it was meant to be hard, read it again.",
}


def _leads(project: Project, statement: Module) -> list[Lead]:
    """Runs the probes on a statement, and returns their leads. If they fail, there are none."""
    with suppress(Rejection), project.lean.judging() as checker:
        return find_leads(checker, statement.module, statement.name, statement.imports, project.settings.probe_seconds)
    project.readiness.require(after_error=True)
    return []


def _follow(project: Project, runner: Runner, statement: Module, lead: Lead) -> wire.ProbeFinding | None:
    intent: wire.Intent = "disprove" if lead.kind == "counterexample" else "prove"
    attempt = judging.Attempt(statement, lead.text.encode(), intent, project.settings.engine)
    # A guess that fails is not an attempt for others to learn from, so it is not kept.
    if judging.check(project, attempt, Trace()).status != "ACCEPTED":
        return None
    with project.database.writing() as session:
        account = queries.account(session, rights.PROBE)
    text = _WORDS[lead.kind].format(lead.detail or "evaluation shows it")
    (submission,) = runner.settle([submitting.enqueue(project, account.id, attempt, text)[0]])
    return wire.ProbeFinding(lead.kind, text, submission.uid)


def probe_next(project: Project, runner: Runner) -> bool:
    """Probes the oldest statement that waits for it. Returns whether there was one."""
    with project.database.reading() as session:
        statement, is_open = queries.next_unprobed(session)
    if statement is None:
        return False
    leads = _leads(project, statement) if is_open else []
    findings = [finding for lead in leads if (finding := _follow(project, runner, statement, lead))]
    with project.database.writing() as session:
        queries.update(session, Module, [statement.id], awaits_probe=False, findings=[*map(asdict, findings)])
        if findings:
            announce(session, "changed", statement, username=rights.PROBE)
    return True
