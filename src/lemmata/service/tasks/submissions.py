"""Takes in a task's submissions, each bound to exact versions and artifacts, and people's sign-offs on them."""

import hashlib
from collections.abc import Callable, Mapping
from dataclasses import replace

import msgspec

from lemmata import git_objects, wire
from lemmata.errors import BadInput, Refused
from lemmata.graph.tasks import LATEST, Pins, Run, Terms, Use, reached
from lemmata.service.core.events import announce
from lemmata.service.core.project import Project
from lemmata.service.core.task_board import TaskIndex
from lemmata.service.reading.theorems import require
from lemmata.service.tasks import revisions, views
from lemmata.service.tasks.revisions import Revision
from lemmata.store import queries
from lemmata.store.database import on_commit
from lemmata.store.tables import User
from lemmata.store.task_tables import TaskSignOff, TaskSubmission

_ARTIFACT = "which is the contract's `artifact`"


def _seal(*parts: object) -> str:
    return hashlib.sha256(msgspec.json.encode(parts)).hexdigest()


def _pins(index: TaskIndex, task: str, asked: Mapping[str, int | None]) -> Pins:
    chosen = {}
    for reference, version in asked.items():
        name = index.task(reference).name
        known = index.versions[name]
        chosen[name] = max(known) if version is None else version
        if chosen[name] not in known:
            raise BadInput(f"`{name}` has no version {version}. It has {', '.join(map(str, known))}.")
    pins = frozenset(chosen.items())
    below = reached([task], lambda name: index.board.wanted(name, pins).depends) if pins else []
    if unrelated := sorted(chosen.keys() - set(below)):
        raise BadInput(f"`{task}` is not built on `{unrelated[0]}`, so it cannot be pinned to it.")
    return pins


def _none_to_use(index: TaskIndex, parent: Terms, child: Terms) -> Refused:
    summary, cure = index.board.summary(child.task), f"Wait for one, or give a mock: --mock {child.task}=FOLDER."
    if not parent.has_own_checks:
        cure = f"`{parent.task}` has no build or unit check, so a mock would not help."
    return Refused(
        f"`{parent.task}` needs `{child.task}` v{child.version}, which has no artifact for the versions that this "
        f"submission needs. It is {summary.state}: {summary.why} {cure}"
    )


def _uses(
    index: TaskIndex, terms: Terms, pins: Pins, mocks: Mapping[str, str | None]
) -> list[tuple[Use, wire.UsedTask]]:
    """Returns the real artifact where there is one, verified or not, and otherwise the mock. Here a mock is a tree."""
    providers = {name: index.board.provider(name, pins) for name in terms.depends if name not in mocks}
    rows = queries.by_ids(index.session, TaskSubmission, [run.id for run in providers.values() if run])
    found = []
    for name in terms.depends:
        child = index.board.wanted(name, pins)
        version = child.version
        if run := providers.get(name):
            used = wire.UsedTask(
                task_name=name,
                version=version,
                artifact=rows[run.id].artifact,
                mock=False,
                verified=index.board.head(name, pins) is not None,
                submission_id=rows[run.id].uid,
                revision=run.revision,
            )
            found.append((Use(name, version, run.seal, run.id), used))
        elif terms.has_own_checks and (tree := mocks.get(name) or index.version(child).mock):
            used = wire.UsedTask(task_name=name, version=version, artifact=tree, mock=True, verified=False)
            found.append((Use(name, version, _seal("mock", name, version, tree), None), used))
        elif name not in mocks:
            raise _none_to_use(index, terms, child)
        elif terms.has_own_checks:
            raise BadInput(
                f"The contract of `{name}` has no mock. Give a folder of the revision: --mock {name}=FOLDER."
            )
        else:
            raise BadInput(f"`{terms.task}` has no build or unit check, so nothing would run on a mock.")
    return found


def _repeated(index: TaskIndex, row: TaskSubmission, task: str) -> Run | None:
    """Returns the pending or latest passed run that this repeats. A failure or an old artifact may be tried again."""
    runs = list(index.board.runs_of[task].values())
    candidates = [run for run in runs if run.result == "PENDING"] + [run for run in runs if run.result == "PASSED"][-1:]
    this = (row.revision, row.seal, row.final, frozenset(row.pins.items()))
    return next((run for run in candidates if (run.revision, run.seal, run.final, run.pins) == this), None)


def _planned(check: wire.TaskCheck, on_a_mock: bool) -> wire.CheckResult:
    is_deferred = on_a_mock and check.level == "integration"
    return wire.CheckResult(
        name=check.name,
        level=check.level,
        command=check.command,
        network=check.network,
        outcome="deferred" if is_deferred else "not-run",
    )


def submit(project: Project, user: User, reference: str, request: wire.NewTaskSubmission) -> wire.TaskSubmission:
    """Queues a submission, or finds the one that it repeats."""
    with project.tasks.reading() as index:
        task = index.task(reference)
        contract = index.version(index.board.wanted(task.name, _pins(index, task.name, request.pins))).contract
    # A large revision is read before any lock is taken.
    revision = Revision(project, request.revision)
    revision.folder(contract.artifact, _ARTIFACT)
    if unknown := sorted(request.mocks.keys() - set(contract.depends)):
        raise BadInput(f"`{task.name}` does not depend on `{unknown[0][:200]}`, so it needs no mock for it.")
    mocks = {
        name: revision.folder(path, f"for a mock of `{name}`") if path else None for name, path in request.mocks.items()
    }
    with project.tasks.writing() as index:
        pins = _pins(index, task.name, request.pins)
        terms, behind = index.board.wanted(task.name, pins), index.board.behind(pins)
        contract, uses = index.version(terms).contract, _uses(index, terms, behind, mocks)
        artifact = revision.folder(contract.artifact, _ARTIFACT)
        ground = tuple(use.seal for use, _ in uses), tuple(index.board.theorems[id].id for id in terms.theorems)
        on_a_mock = any(used.mock for _, used in uses)
        row = TaskSubmission(
            task_id=task.id,
            version=terms.version,
            author_id=user.id,
            revision=revision.commit,
            artifact=artifact,
            seal=_seal(task.name, terms.version, artifact, ground),
            final=ground == index.board.ground(terms, behind),
            pins=dict(sorted(pins)),
            uses=[list(use) for use, _ in uses],
            theorem_ids=list(ground[1]),
            dependencies=msgspec.to_builtins([used for _, used in uses]),
            theorems=msgspec.to_builtins([index.statements[id] for id in terms.theorems]),
            checks=msgspec.to_builtins([_planned(c, on_a_mock) for c in contract.checks if c.level != "review"]),
            explanation=request.explanation,
        )
        if earlier := _repeated(index, row, task.name):
            return _again(index, earlier)
        project.limits.admit_job(user)
        index.session.add(row)
        index.session.flush()
        announce(index.session, "task_submission", task, subject_id=row.uid, status=row.result, username=user.username)
        on_commit(index.session, project.take_up, [row])
        index.enter_submission(row)
        index.settle()
        return views.submissions(index, [row])[0]


def _again(index: TaskIndex, run: Run) -> wire.TaskSubmission:
    return replace(views.submissions(index, [index.session.get_one(TaskSubmission, run.id)])[0], duplicate=True)


def verify(project: Project, user: User, reference: str) -> wire.TaskSubmission:
    """Submits a revision again, now that its real dependencies have landed: one submission's, or a task's best."""
    with project.tasks.reading() as index:
        if row := queries.by_uid(index.session, TaskSubmission, reference):
            run = index.board.runs[row.id]
        elif best := index.board.to_verify(name := index.task(reference).name):
            run = best
        else:
            raise Refused(
                f"`{name}` has no revision to verify. {index.board.summary(name).why} Use `lemmata task submit`."
            )
        pins = index.board.behind(run.pins)
        terms = index.board.wanted(run.task, pins)
        if (ground := index.board.ground(terms, pins)) is None:
            raise Refused(f"`{run.task}` cannot be verified yet. It waits for {index.board.awaited(terms, pins)}.")
        if run.final and (run.version, run.ground) == (terms.version, ground) and run.result in ("PENDING", "PASSED"):
            return _again(index, run)
    return submit(project, user, run.task, wire.NewTaskSubmission(run.revision, pins=dict(run.pins)))


def sign_off(
    project: Project,
    user: User,
    uid: str,
    request: wire.NewSignOff,
    admit: Callable[[TaskIndex, TaskSubmission], None] = lambda *_: None,
) -> wire.TaskSubmission:
    """Records a person's decision on a review check. `admit` may refuse it, in the same transaction."""
    if not request.approve and not request.comment.strip():
        raise BadInput("A refusal needs a comment that says what is wrong.")
    with project.tasks.writing() as index:
        row = require(index.session, TaskSubmission, uid, "task submission")
        admit(index, row)
        run = index.board.runs[row.id]
        reviews = index.board.terms[run.task, run.version].reviews
        if (check := request.check or (reviews[0] if len(reviews) == 1 else "")) not in reviews:
            raise BadInput(f"Name one of this contract's reviews: {', '.join(reviews) or 'it has none'}.")
        if run.result != "PASSED" or (request.approve and not views.open_reviews(index, run)):
            raise Refused(
                "A sign-off is for a submission that has passed against the real dependencies, as they are now. "
                + index.board.standing(run).why
            )
        decision = TaskSignOff(
            submission_id=row.id, author_id=user.id, check_name=check, approve=request.approve, comment=request.comment
        )
        index.session.add(decision)
        status = "approved" if request.approve else "refused"
        announce(
            index.session, "sign_off", index.tasks[run.task], subject_id=uid, status=status, username=user.username
        )
        index.enter_sign_off(decision)
        index.settle()
        return views.submissions(index, [row])[0]


def inputs_of(index: TaskIndex, row: TaskSubmission) -> wire.TaskInputs:
    run, used = index.board.runs[row.id], msgspec.convert(row.dependencies, list[wire.UsedTask])
    revision = git_objects.tree_of(row.revision, revisions.loader(index.session))
    return _inputs(index, index.board.terms[run.task, run.version], used, revision=revision)


def _inputs(index: TaskIndex, terms: Terms, used: list[wire.UsedTask], **trees: str) -> wire.TaskInputs:
    trees |= {"contract": index.version(terms).files} | {f"deps/{each.task_name}": each.artifact for each in used}
    return wire.TaskInputs(trees, used)


def inputs(project: Project, reference: str) -> wire.TaskInputs:
    """Returns what a submission's checks saw, or what those of a task's next one would."""
    with project.tasks.reading() as index:
        if row := queries.by_uid(index.session, TaskSubmission, reference):
            return inputs_of(index, row)
        terms = index.board.latest[index.task(reference).name]
        at_hand = replace(terms, depends=tuple(set(terms.depends).difference(index.board.unobtainable(terms))))
        return _inputs(
            index, terms, sorted((u for _, u in _uses(index, at_hand, LATEST, {})), key=lambda u: u.task_name)
        )
