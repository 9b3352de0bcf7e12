"""Queries on the tables in `tables`."""

import hashlib
import json
from collections.abc import Collection, Sequence
from functools import cache
from itertools import islice
from typing import Any, TypeVar

import sqlalchemy
from sqlalchemy import ColumnElement, LargeBinary, String, bindparam, cast, exists, func, or_
from sqlalchemy.exc import NoResultFound
from sqlalchemy.orm.attributes import set_committed_value
from sqlmodel import Session, SQLModel, col, select
from sqlmodel.sql.expression import SelectOfScalar

from lemmata.graph import AcceptedSketch, Status
from lemmata.layout import STATEMENT_PREFIX, Kind, fold, path_of, slug_of, spellings
from lemmata.store import row_cache
from lemmata.store.graph_tables import Edge, Node, Sketch
from lemmata.store.prepared import OneOf, Prepared, PreparedRows, table_of
from lemmata.store.storable import storable
from lemmata.store.tables import AWAITS_PROBE, Content, EnvironmentRow, Module, PublishJob, Row, Submission, User
from lemmata.wire import JobStatus, Verdict

R = TypeVar("R", bound=Row)
M = TypeVar("M", bound=SQLModel)
T = TypeVar("T")
_SHORT_FILE_BYTES = 2**14
_FEW_MODULES = 8
_NOT_WITHDRAWN = col(Module.withdrawn_at).is_(None)
_LATEST = col(Module.replaced_by).is_(None)
_STANDING = select(Module).where(_NOT_WITHDRAWN)
HAS_FILE = col(Submission.path).is_not(None) & (Submission.stale_reason != "superseded")
_SHA256 = bindparam("sha256", type_=String)
_KEEP_CONTENT = Prepared(
    sqlalchemy.insert(Content).from_select(
        ["sha256", "data"],
        select(_SHA256, bindparam("data", type_=LargeBinary)).where(~exists().where(col(Content.sha256) == _SHA256)),
    )
)
_CONTENT = Prepared(select(Content.data).where(Content.sha256 == bindparam("sha256")))
_LATEST_NAMED = PreparedRows(
    Module,
    _STANDING.where(Module.name == bindparam("name")).order_by(
        col(Module.replaced_by).is_not(None), col(Module.kind).desc(), col(Module.version).desc()
    ),
)
_WITH_ID_OR_MODULE = PreparedRows(
    Module, _STANDING.where((Module.uid == bindparam("name")) | (Module.module == bindparam("name")))
)
_FOLDED_BETWEEN = PreparedRows(
    Module, select(Module).where(Module.folded >= bindparam("low"), Module.folded < bindparam("high"))
)
_LABELS = Prepared(
    select(Module.id, Module.uid, Module.name, Node.status)
    .join(Node, col(Node.id) == Module.id)
    .where(OneOf(Module.id, "ids"))
)
_SAME_BYTES = PreparedRows(
    Submission,
    select(Submission)
    .where(Submission.theorem_id == bindparam("theorem"), Submission.sha256 == bindparam("sha256"))
    .where(Submission.stale_reason != "set_aside")
    .order_by(col(Submission.id)),
)
_STORED_DISPROOFS = PreparedRows(
    Submission,
    select(Submission)
    .where(Submission.theorem_id == bindparam("theorem"), Submission.proof_type == "disprove", HAS_FILE)
    .order_by(col(Submission.id)),
)
_ORDER = Prepared(select(Sketch.order).where(Sketch.id == bindparam("id")))


def chunks(items: Collection[T]) -> list[list[T]]:
    """Splits items into lists, since databases limit the number of parameters in a statement."""
    remaining = iter(items)
    return list(iter(lambda: list(islice(remaining, 5000)), []))


def among(session: Session, query: SelectOfScalar[T], column: Any, values: Collection[Any]) -> list[T]:
    """Returns the rows in which the column has one of these values, however many they are."""
    return [row for chunk in chunks(values) for row in session.exec(query.where(col(column).in_(chunk)))]


@cache
def _select_by(table: type[M], column: str) -> tuple[PreparedRows[M], PreparedRows[M]]:
    """Returns the queries for one value of a column and for many."""
    key = getattr(table, column)
    one, many = select(table).where(key == bindparam("value")), select(table).where(OneOf(key, "values")).order_by(key)
    return PreparedRows(table, one), PreparedRows(table, many)


def _one_by(session: Session, table: type[M], column: str, value: object) -> M | None:
    return _select_by(table, column)[0].first(session, value=value)


def _all_by(session: Session, table: type[M], column: str, values: Collection[Any]) -> list[M]:
    return _select_by(table, column)[1].all(session, values=list(values)) if values else []


def _loaded(session: Session, table: type[R], id: int) -> R | None:
    return session.identity_map.get((table, (id,), None))


def by_id(session: Session, table: type[R], id: int) -> R:
    """Returns a row as `session.get_one` does, by a prepared statement."""
    if row := _loaded(session, table, id) or _one_by(session, table, "id", id):
        return row
    raise NoResultFound(f"{table.__name__} {id}")


def by_uid(session: Session, table: type[R], uid: str) -> R | None:
    return _one_by(session, table, "uid", uid)


def by_uids(session: Session, table: type[R], uids: Collection[str]) -> list[R]:
    return _all_by(session, table, "uid", uids)


def by_ids(session: Session, table: type[R], ids: Collection[int]) -> dict[int, R]:
    """Returns those that exist, in the order of their ids."""
    rows = {id: _loaded(session, table, id) for id in sorted(ids)}
    missing = [id for id, row in rows.items() if row is None]
    rows.update((row.id, row) for row in _all_by(session, table, "id", missing))
    return {id: row for id, row in rows.items() if row}


def page(session: Session, query: SelectOfScalar[T], limit: int, offset: int) -> tuple[Sequence[T], int]:
    total = session.exec(select(func.count()).select_from(query.order_by(None).subquery())).one()
    return session.exec(query.limit(limit).offset(offset)).all(), total


def account(session: Session, username: str, is_admin: bool = False) -> User:
    """Returns one of the server's own accounts, making it on first use."""
    if (user := session.exec(select(User).where(User.username == username)).first()) is None:
        session.add(user := User(username=username, is_admin=is_admin))
        session.flush()
    return user


def next_unprobed(session: Session) -> tuple[Module | None, bool]:
    """Returns the oldest statement that awaits its probe, and whether it is still worth probing."""
    statement = session.exec(_STANDING.where(AWAITS_PROBE).order_by(col(Module.id)).limit(1)).first()
    node = session.get(Node, statement.id) if statement and not statement.outdated else None
    return statement, node is not None and node.status == Status.OPEN


def count_unprobed(session: Session) -> int:
    return session.exec(select(func.count()).select_from(Module).where(AWAITS_PROBE, _NOT_WITHDRAWN)).one()


def keep_content(session: Session, data: bytes) -> str:
    sha256 = hashlib.sha256(data).hexdigest()
    _KEEP_CONTENT.run(session, sha256=sha256, data=data)
    if len(data) <= _SHORT_FILE_BYTES:  # it is about to be judged
        row_cache.remember(session, sha256, data)
    return sha256


def content(session: Session, sha256: str) -> bytes:
    return bytes(row_cache.recall(session, sha256) or _CONTENT.value(session, sha256=sha256))


def module_named(session: Session, module: str) -> Module | None:
    return _one_by(session, Module, "module", module)


def modules_alike(session: Session, module: str) -> list[Module]:
    """Returns the modules with this name, whatever its letter case."""
    return _FOLDED_BETWEEN.all(session, low=fold(module), high=f"{fold(module)}!")


def modules_near(session: Session, module: str) -> list[str]:
    """Returns the modules that sort near a name, whatever its letter case, as candidates for a suggestion."""
    names = select(Module.module).where(_NOT_WITHDRAWN, _LATEST).limit(50)
    after = names.where(Module.folded >= fold(module)).order_by(col(Module.folded))
    before = names.where(Module.folded < fold(module)).order_by(col(Module.folded).desc())
    return [*session.exec(before), *session.exec(after)]


def find_module(session: Session, reference: str) -> Module | None:
    """Finds a module by Lean name, id, module or slug. A name or slug means the latest version, a statement first."""
    for name in spellings(reference):
        if found := _LATEST_NAMED.first(session, name=name) or _WITH_ID_OR_MODULE.first(session, name=name):
            return found
    found = module_named(session, STATEMENT_PREFIX + reference) if reference == slug_of(reference) else None
    return find_module(session, found.name) if found else None


def names_near(session: Session, name: str) -> list[str]:
    """Returns the names that sort near one, as candidates for a suggestion. It reads only the index."""
    statements = select(Module.name).where(Module.kind == "problem", _NOT_WITHDRAWN).limit(200)
    after = statements.where(Module.name >= name).order_by(col(Module.name))
    before = statements.where(Module.name < name).order_by(col(Module.name).desc())
    return [*session.exec(before), *session.exec(after)]


def has_tag(tags: Any, tag: str) -> ColumnElement[bool]:
    return cast(tags, String).contains(json.dumps(tag), autoescape=True)


def has_words(words: str, *columns: Any) -> list[ColumnElement[bool]]:
    """Returns the conditions that each word is part of one of the columns. They read every row."""
    return [or_(*(column.icontains(word, autoescape=True) for column in columns)) for word in words.split()]


def discoverable(
    kind: Kind | None, status: Status | None = None, include_deprecated: bool = False
) -> SelectOfScalar[Module]:
    """Returns a query for the current versions of modules."""
    query = _STANDING.where(col(Module.replaced_by).is_(None))
    if kind:
        query = query.where(Module.kind == kind)
    if status:
        query = query.where(select(Node.status).where(Node.id == Module.id).scalar_subquery() == status)
    return query if include_deprecated else query.where(col(Module.deprecated_at).is_(None))


def first_with_same_type(session: Session, statements: Collection[Module]) -> dict[int, Module]:
    """Returns, for each that repeats an earlier statement, the earliest that is still current."""
    first = {}
    for key in {statement.type_key for statement in statements} - {""}:
        first[key] = session.exec(_FIRST_WITH_TYPE, params={"key": key}).first()
    return {s.id: found for s in statements if (found := first.get(s.type_key)) and found.id < s.id}


_FIRST_WITH_TYPE = discoverable(None).where(Module.type_key == bindparam("key")).order_by(col(Module.id)).limit(1)


def module_names(session: Session) -> Sequence[tuple[int, str]]:
    """Returns the id and the module of each file that is not withdrawn."""
    return session.exec(select(Module.id, Module.module).where(_NOT_WITHDRAWN)).all()


def proof_files(session: Session) -> Sequence[tuple[int, Any]]:
    return session.exec(select(Submission.id, Submission.path).where(HAS_FILE)).all()


def file_paths(session: Session) -> set[str]:
    return {path_of(module) for _, module in module_names(session)} | {path for _, path in proof_files(session)}


def count_definitions(session: Session) -> int:
    return session.exec(select(func.count()).where(Module.kind == "definition", _NOT_WITHDRAWN, _LATEST)).one()


def all_roots() -> SelectOfScalar[Module]:
    """Returns a query for the theorems that have been broken down and that no sketch uses."""
    has_children = exists().where(col(Sketch.parent) == Module.id, col(Edge.sketch) == Sketch.id)
    is_child = exists().where(col(Edge.child) == Module.id)
    return select(Module).where(~is_child, has_children, col(Module.replaced_by).is_(None)).order_by(col(Module.id))


def roots(session: Session, limit: int) -> Sequence[Module]:
    return session.exec(all_roots().limit(limit)).all()


def submissions_of(theorem: int, statuses: Collection[str] = ()) -> SelectOfScalar[Submission]:
    """Returns a query for a theorem's submissions, newest first."""
    query = select(Submission).where(Submission.theorem_id == theorem).order_by(col(Submission.id).desc())
    query = query.where(Submission.stale_reason != "set_aside")
    return query.where(col(Submission.status).in_(statuses)) if statuses else query


def first_accepted(session: Session, theorem: int) -> Sequence[Submission]:
    query = submissions_of(theorem, ["ACCEPTED"]).order_by(None)
    return session.exec(query.order_by(col(Submission.accepted_at).nulls_first(), col(Submission.id)).limit(1)).all()


def submissions_by(author: int) -> SelectOfScalar[Submission]:
    return select(Submission).where(Submission.author_id == author).order_by(col(Submission.id).desc())


def jobs_by(
    author: int, kind: Kind | None, status: JobStatus | None, running: Collection[str]
) -> SelectOfScalar[PublishJob]:
    """Returns a query for an author's jobs, newest first. One that is `running` is `COMPILING`, stored as `PENDING`."""
    query = select(PublishJob).where(PublishJob.author_id == author).order_by(col(PublishJob.id).desc())
    query = query.where(PublishJob.kind == kind) if kind else query
    if status in ("PENDING", "COMPILING"):
        is_running = col(PublishJob.uid).in_(running)
        return query.where(PublishJob.status == "PENDING", is_running if status == "COMPILING" else ~is_running)
    return query.where(PublishJob.status == status) if status else query


def labels(session: Session, theorems: Collection[int]) -> dict[int, tuple[str, str, Status]]:
    """Returns each theorem's UUID, name and status."""
    rows = _LABELS.run(session, ids=list(theorems)) if theorems else []
    return {id: (uid, name, Status(status)) for id, uid, name, status in rows}


def same_bytes(session: Session, theorem: int, sha256: str) -> Sequence[Submission]:
    """Returns a theorem's submissions of this very file, oldest first."""
    return _SAME_BYTES.all(session, theorem=theorem, sha256=sha256)


def stored_disproofs(session: Session, theorem: int) -> Sequence[Submission]:
    return _STORED_DISPROOFS.all(session, theorem=theorem)


def awaiting_verdict(session: Session, theorems: Collection[int]) -> set[int]:
    pending = select(Submission.theorem_id).where(Submission.status == "PENDING")
    return set(among(session, pending, Submission.theorem_id, theorems))


def pending_submissions(session: Session) -> Sequence[Submission]:
    return session.exec(select(Submission).where(Submission.status == "PENDING").order_by(col(Submission.id))).all()


def pending_jobs(session: Session) -> Sequence[PublishJob]:
    return session.exec(select(PublishJob).where(PublishJob.status == "PENDING").order_by(col(PublishJob.id))).all()


def count_verdicts(session: Session, author: int | None = None) -> dict[Verdict, int]:
    query = select(col(Submission.status), func.count()).group_by(Submission.status).order_by(Submission.status)
    if author is not None:
        return dict(session.exec(query.where(Submission.author_id == author)).all())
    # Two counts from indexes, where one with a condition would read every row.
    aside = dict(session.exec(query.where(Submission.stale_reason == "set_aside")).all())
    return {status: left for status, count in session.exec(query) if (left := count - aside.get(status, 0))}


@cache
def _update_of(table: type[Row], columns: tuple[str, ...]) -> Prepared:
    return Prepared(sqlalchemy.update(table_of(table)).where(OneOf(table_of(table).c.id, "ids")), list(columns))


def update(session: Session, table: type[Row], ids: Collection[int], **values: object) -> None:
    """Sets columns in the database, and in those of the rows that the session has loaded."""
    if ids:
        _update_of(table, tuple(values)).run(session, ids=list(ids), **values)
    for id in ids:
        if row := _loaded(session, table, id):
            for column, value in values.items():
                set_committed_value(row, column, storable(value))


def last_order(session: Session) -> int:
    return session.exec(select(func.max(Sketch.order))).one() or 0


def order_of(session: Session, sketch: int) -> int:
    return int(_ORDER.value(session, id=sketch))


def modules_named(session: Session, modules: list[str], missing_ok: bool = False) -> list[Module]:
    if len(modules) <= _FEW_MODULES:  # one by one they are found in the cache
        rows = [row for module in modules if (row := module_named(session, module))]
    else:
        rows = _all_by(session, Module, "module", modules)
    found = {row.module: row for row in rows}
    return [found[module] for module in modules if module in found or not missing_ok]


def replacements(session: Session) -> dict[str, str]:
    """Returns the next version of each module that has one."""
    rows = session.exec(select(Module.module, Module.replaced_by).where(col(Module.replaced_by).is_not(None)))
    return {old: new for old, new in rows if new}


def predecessor_of(session: Session, module: str) -> Module | None:
    return session.exec(select(Module).where(Module.replaced_by == module)).first()


def imports_of_modules(session: Session) -> Sequence[tuple[int, str, list[str]]]:
    query = select(Module.id, Module.module, Module.imports).where(_NOT_WITHDRAWN)
    return session.exec(query.order_by(col(Module.id))).all()  # type: ignore[return-value]


def module_sources(session: Session) -> Sequence[tuple[str, str, list[str]]]:
    query = select(Module.module, Module.sha256, Module.imports).where(_NOT_WITHDRAWN)
    return session.exec(query.order_by(col(Module.id))).all()  # type: ignore[return-value]


def others_at(session: Session, path: str, submission: int) -> Sequence[int]:
    return sorted(
        session.exec(select(Submission.id).where(Submission.path == path, Submission.id != submission, HAS_FILE))
    )


def stale_submissions(session: Session, reasons: Collection[str]) -> Sequence[Submission]:
    return session.exec(
        select(Submission)
        .join(Module)
        .where(col(Submission.stale_reason).in_(reasons), _LATEST)
        .order_by(col(Submission.id))
    ).all()


def superseded_among(session: Session, submissions: Collection[int]) -> set[int]:
    query = select(Submission.id).where(Submission.stale_reason == "superseded")
    return set(among(session, query, Submission.id, submissions))


def count_stale(session: Session) -> int:
    return session.exec(
        select(func.count())
        .select_from(Submission)
        .join(Module)
        .where(Submission.stale_reason == "environment", _LATEST)
    ).one()


def with_stale_evidence(session: Session, theorems: Collection[int]) -> set[int]:
    stale = select(Submission.theorem_id).where(col(Submission.stale_reason).in_(["environment", "restated"]))
    return set(among(session, stale, Submission.theorem_id, theorems))


def environments(session: Session) -> Sequence[EnvironmentRow]:
    return session.exec(select(EnvironmentRow).order_by(col(EnvironmentRow.id))).all()


def environment_with(session: Session, digest: str) -> EnvironmentRow | None:
    return _one_by(session, EnvironmentRow, "digest", digest)


def accepted_in(session: Session, environments: Collection[int], stale_reasons: Collection[str]) -> list[int]:
    query = select(Submission.id).where(HAS_FILE, col(Submission.stale_reason).in_(stale_reasons))
    return sorted(among(session, query, Submission.environment_id, environments))


def audited_sketches(session: Session) -> list[AcceptedSketch]:
    """Returns the sketches that an audit has built, and that are still evidence."""
    query = (
        select(Sketch.id, Sketch.parent, Sketch.disproof, Edge.child)
        .join(Submission, col(Submission.id) == Sketch.id)
        .outerjoin(Edge)
        .where(col(Submission.audited), ~col(Sketch.stale))
    )
    found: dict[int, AcceptedSketch] = {}
    for id, parent, disproof, child in session.exec(query):
        sketch = found.setdefault(id, AcceptedSketch(id, parent, disproof=disproof))
        if child:
            sketch.children += (child,)
    return list(found.values())


def set_audited(session: Session, theorems: Collection[int], paths: Collection[str]) -> None:
    """Marks as audited the proofs of these theorems that have these paths, and unmarks their others."""
    query = select(Submission.id).where(HAS_FILE)
    theirs = set(among(session, query, Submission.theorem_id, theorems))
    built = theirs.intersection(among(session, query, Submission.path, paths))
    update(session, Submission, built, audited=True)
    update(session, Submission, theirs - built, audited=False)


def verified_ids(session: Session) -> set[int]:
    return set(session.exec(select(Module.id).where(col(Module.verified))))
