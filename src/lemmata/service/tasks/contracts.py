"""Reads contracts, and registers them: all of a batch, or none."""

import difflib
import graphlib
import tomllib
from collections import Counter
from dataclasses import dataclass, fields, replace
from functools import cache
from typing import Any, get_args

import msgspec
from pydantic import TypeAdapter, ValidationError

from lemmata import git_objects, wire
from lemmata.errors import BadInput, LemmataError, Refused
from lemmata.git_objects import Object
from lemmata.graph.tasks import reached
from lemmata.service.core.events import announce
from lemmata.service.core.project import Project
from lemmata.service.core.task_board import TaskIndex, Version
from lemmata.service.tasks import revisions
from lemmata.store import task_queries
from lemmata.store.tables import User
from lemmata.store.task_tables import Task, TaskContract

_MOCK = "mock"
_LEVELS = get_args(wire.CheckLevel)


@dataclass(frozen=True)
class _Parsed:
    path: str
    version: Version
    objects: dict[str, Object]


@cache
def _schema() -> TypeAdapter[wire.Contract]:
    return TypeAdapter(wire.Contract)


def _fault(fault: Any) -> str:
    *inside, key = fault["loc"]
    where = "".join(f" no. {part + 1}" if isinstance(part, int) else f" `{part[:80]}`" for part in fault["loc"])[1:]
    if fault["type"] == "unexpected_keyword_argument":
        if inside and key in wire.Contract.__annotations__:
            return f"{where}: this key is the contract's. Put it above the first [[checks]]."
        keys = [field.name for field in fields(wire.TaskCheck if inside else wire.Contract)]
        close = difflib.get_close_matches(key[:80], keys, n=1)
        return f"{where}: there is no such key. " + (
            f"Did you mean `{close[0]}`?" if close else f"Use {', '.join(keys)}."
        )
    if key == "level" and fault["input"] == "proof":
        return f"{where}: only Lean gives `proof`. Name the theorem under `theorems`."
    if fault["type"] == "string_pattern_mismatch":
        return f"{where}: a name has only ASCII letters, digits and `_.-`, and starts with a letter or a digit."
    return f"{where}: {'it is missing' if fault['type'] == 'missing' else fault['msg']}."


def _require_sense(contract: wire.Contract) -> None:
    lists = {"depends": contract.depends, "theorems": contract.theorems, "checks": [c.name for c in contract.checks]}
    for key, names in lists.items():
        if twice := [name for name, count in Counter(names).items() if count > 1]:
            raise BadInput(f"`{key}` has `{twice[0][:200]}` twice.")
    if contract.artifact.startswith("/") or ".." in contract.artifact.split("/") or "\\" in contract.artifact:
        raise BadInput("`artifact` is a folder inside the revision, such as `services/orders`.")
    for check in contract.checks:
        if check.level == "review" and (check.command or check.network or check.seconds):
            raise BadInput(f"The check `{check.name}` is a person's sign-off. It may have a `question`, and no more.")
        if check.level != "review" and (check.question or not check.command.strip()):
            raise BadInput(f"The check `{check.name}` needs a `command`, and only a review has a `question`.")


def _holds_nul(value: object) -> bool:
    if isinstance(value, dict | list):
        return any(map(_holds_nul, value.values() if isinstance(value, dict) else value))
    return isinstance(value, str) and "\0" in value


def parse(text: str) -> wire.Contract:
    """Parses a contract, and sorts its checks into the order in which they run."""
    try:
        written = tomllib.loads(text.removeprefix("\ufeff"))
        if _holds_nul(written):
            raise BadInput("It holds a NUL character.")
        contract = _schema().validate_json(msgspec.json.encode(written), strict=True)
    except ValidationError as error:
        faults = sorted(error.errors(), key=lambda fault: fault["type"] == "missing")
        raise BadInput(" ".join(_fault(fault) if fault["loc"] else fault["msg"] for fault in faults[:5])) from None
    except (ValueError, RecursionError, OverflowError) as error:
        raise BadInput(f"It is not valid TOML: {error}") from None
    _require_sense(contract)
    return replace(contract, checks=sorted(contract.checks, key=lambda check: _LEVELS.index(check.level)))


def _parse_upload(upload: wire.ContractUpload) -> _Parsed:
    try:
        contract = parse(upload.content)
        files = {
            file.path.encode(): (git_objects.PROGRAM if file.executable else git_objects.FILE, revisions.decoded(file))
            for file in upload.files
        }
        made = list(git_objects.objects_for(files))
        objects, tree = {each.id(): each for each in made}, made[-1].id()

        def load(ids: Any) -> list[tuple[str, Object]]:
            return [(id, objects[id]) for id in ids]

        git_objects.listing(tree, load)
    except LemmataError as error:
        raise type(error)(f"{upload.path}: {error}") from None
    return _Parsed(upload.path, Version(contract, tree, git_objects.folder_in(tree, _MOCK, load)), objects)


def _is_new(index: TaskIndex, parsed: _Parsed) -> bool:
    name, number = parsed.version.contract.name, parsed.version.contract.version
    known = index.versions.get(name, {})
    if known.get(number) == parsed.version:
        return False
    if known and number <= max(known):
        what = "other files" if number in known and known[number].contract == parsed.version.contract else "other terms"
        raise Refused(
            f"{parsed.path}: `{name}` is at version {max(known)}, and this has {what}. A version never changes: "
            f"set `version = {max(known) + 1}`."
        )
    return True


def _require_dependencies(index: TaskIndex, new: dict[str, _Parsed]) -> None:
    def depends(name: str) -> list[str] | tuple[str, ...]:
        return new[name].version.contract.depends if name in new else index.board.latest[name].depends

    for name, parsed in new.items():
        if unknown := [other for other in depends(name) if other not in new and other not in index.tasks]:
            raise BadInput(
                f"{parsed.path}: it depends on `{unknown[0][:200]}`, and there is no such task. Add its contract too. "
                "A theorem goes under `theorems`."
            )
    # No contract that stays can name a new task, so a circle is among the new or goes through a changed one.
    within = {*new, *reached(new.keys() & index.tasks.keys(), depends)}
    try:
        graphlib.TopologicalSorter({name: depends(name) for name in within}).prepare()
    except graphlib.CycleError as error:
        circle = " → ".join(error.args[1][::-1])
        raise Refused(f"These contracts would depend on each other in a circle: {circle[:1000]}.") from None


def _register(project: Project, index: TaskIndex, user: User, parsed: _Parsed) -> None:
    session, contract = index.session, parsed.version.contract
    try:
        theorems = [project.theorem(session, name).id for name in contract.theorems]
    except BadInput as error:
        raise BadInput(f"{parsed.path}: {error}") from None
    row = TaskContract(
        task_id=index.tasks[contract.name].id,
        version=contract.version,
        author_id=user.id,
        terms=msgspec.to_builtins(contract),
        theorem_ids=theorems,
        files=parsed.version.files,
        mock=parsed.version.mock,
    )
    session.add(row)
    index.enter_contract(row)
    announce(session, "contract", index.tasks[contract.name], status=f"v{contract.version}", username=user.username)


def add(project: Project, user: User, uploads: list[wire.ContractUpload]) -> wire.AddedContracts:
    batch: dict[str, _Parsed] = {}
    for parsed in map(_parse_upload, uploads):
        if (first := batch.setdefault(name := parsed.version.contract.name, parsed)).version != parsed.version:
            raise BadInput(f"{first.path} and {parsed.path} are both contracts for `{name}`. Add one at a time.")
    with project.tasks.writing() as index:
        new = {name: parsed for name, parsed in batch.items() if _is_new(index, parsed)}
        if module := task_queries.module_called(index.session, new.keys() - index.tasks.keys()):
            raise Refused(f"`{module.name}` is the name of {module.module}. Give the task another.")
        _require_dependencies(index, new)
        task_queries.keep_objects(index.session, {id: it for d in new.values() for id, it in d.objects.items()})
        index.session.add_all(tasks := [Task(name=name) for name in new if name not in index.tasks])
        index.session.flush()
        for task in tasks:
            index.enter_task(task)
        for parsed in new.values():
            _register(project, index, user, parsed)
        added = [
            wire.AddedContract(index.tasks[name].uid, name, parsed.version.contract.version, name not in new)
            for name, parsed in batch.items()
        ]
        return wire.AddedContracts(added, [name for name, state in index.settle().items() if state == "stale"])
