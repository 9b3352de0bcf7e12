"""Statements that SQLAlchemy compiles once, and that then go straight to the driver.

A verdict runs some forty small statements, and SQLAlchemy's general path costs ten times what the database does for
each. Types, errors, transactions and the session's identity map work as they do on that path. Use these for what runs
on every verdict, and an ordinary `select` for a query whose shape varies.
"""

from collections.abc import Callable, Mapping, Sequence
from functools import cache, lru_cache
from typing import Any, Generic, NamedTuple, TypeVar

from sqlalchemy import (
    ARRAY,
    JSON,
    Connection,
    Dialect,
    LargeBinary,
    Select,
    Table,
    UpdateBase,
    bindparam,
    func,
    insert,
    inspect,
    select,
)
from sqlalchemy.ext.compiler import compiles
from sqlalchemy.orm.attributes import instance_state
from sqlalchemy.sql.compiler import SQLCompiler
from sqlalchemy.sql.functions import FunctionElement
from sqlmodel import Session, SQLModel

from lemmata.store import row_cache

M = TypeVar("M", bound=SQLModel)
_Converter = Callable[[Any], Any]
_Statement = Select[*tuple[Any, ...]] | UpdateBase
_REQUIRED = object()
_CONNECTION, _KEPT = "connection", "kept"
_FEW_ROWS = 4
"""Up to this many are sent one by one, which costs less than setting up a batch."""


class OneOf(FunctionElement[Any]):
    """The condition that a column's value is in a list. The list is one parameter, so it may have any length."""

    inherit_cache = True

    def __init__(self, column: Any, parameter: str) -> None:
        super().__init__(column, bindparam(parameter, type_=JSON().with_variant(ARRAY(column.type), "postgresql")))


@compiles(OneOf, "sqlite")
def _in_json_array(condition: OneOf, compiler: SQLCompiler, **options: Any) -> str:
    column, values = (compiler.process(clause, **options) for clause in condition.clauses)
    return f"{column} IN (SELECT value FROM json_each({values}))"


@compiles(OneOf)
def _in_array(condition: OneOf, compiler: SQLCompiler, **options: Any) -> str:
    column, values = (compiler.process(clause, **options) for clause in condition.clauses)
    return f"{column} = ANY({values})"


class _Compiled(NamedTuple):
    sql: str
    parameters: list[tuple[str, Any, _Converter | None]]
    """For each: its name, the value that the statement gives it, and its type's conversion for the driver."""
    is_positional: bool
    has_rows: bool
    has_bytes: bool
    writes: str
    """The table that it changes, if any."""
    results: list[tuple[int, _Converter]]
    """The columns whose values need converting."""

    def bound(self, given: Mapping[str, Any]) -> Any:
        values = []
        for name, constant, convert in self.parameters:
            value = given[name] if constant is _REQUIRED else constant
            values.append(convert(value) if convert else value)
        if self.is_positional:
            return values
        return {name: value for (name, _, _), value in zip(self.parameters, values, strict=True)}

    def converted(self, row: Sequence[Any]) -> list[Any]:
        values = list(row)
        for index, convert in self.results:
            if (value := values[index]) is not None:
                values[index] = convert(value)
        return values


@lru_cache(maxsize=1024)
def _compile(prepared: "Prepared", dialect: Dialect) -> _Compiled:
    statement = prepared.statement
    compiled = statement.compile(dialect=dialect, column_keys=prepared.columns)
    assert isinstance(compiled, SQLCompiler)
    if compiled.post_compile_params or compiled.literal_execute_params or compiled.prefetch:
        raise ValueError(f"A prepared statement takes `OneOf` for `in_`, and a value for each default: {compiled}")
    parameters: list[tuple[str, Any, Any]] = []
    for name in compiled.positiontup or dict.fromkeys(compiled.bind_names.values()):
        bind = compiled.binds[name]
        constant = _REQUIRED if bind.required else bind.effective_value
        parameters.append((name, constant, bind.type.dialect_impl(dialect).bind_processor(dialect)))
    types = [column.type.dialect_impl(dialect) for column in statement.exported_columns]
    converters: list[Any] = [type.result_processor(dialect, None) for type in types]
    return _Compiled(
        sql=compiled.string,
        parameters=parameters,
        is_positional=dialect.positional,
        has_rows=bool(types),
        has_bytes=any(isinstance(type, LargeBinary) for type in [*types, *(bind.type for bind in compiled.bind_names)]),
        writes=statement.entity_description["table"].name if isinstance(statement, UpdateBase) else "",
        results=[(index, convert) for index, convert in enumerate(converters) if convert],
    )


def _connection_of(source: Session | Connection) -> Connection:
    if isinstance(source, Session):
        source.flush()
        # Asking the session costs as much as a statement. It closes its connection when a transaction ends.
        connection: Connection | None = source.info.get(_CONNECTION)
        if connection is None or connection.closed or not (source.is_active and connection.in_transaction()):
            connection = source.info[_CONNECTION] = source.connection()
        return connection
    if not source.in_transaction():
        source.begin()
    return source


class Prepared:
    """A statement whose `bindparam`s are given by keyword. `columns` are those that an insert or an update sets."""

    def __init__(self, statement: _Statement, columns: list[str] | None = None) -> None:
        self.statement, self.columns = statement, columns

    def run(self, source: Session | Connection, /, **parameters: Any) -> list[Any]:
        """Returns the rows, if the statement has any."""
        return self.run_each(source, [parameters])

    def value(self, source: Session | Connection, /, **parameters: Any) -> Any:
        """Returns the first value of the first row, or None."""
        rows = self.run_each(source, [parameters])
        return rows[0][0] if rows else None

    def run_each(self, source: Session | Connection, parameters: Sequence[Mapping[str, Any]]) -> list[Any]:
        connection = _connection_of(source)
        compiled, pooled = _compile(self, connection.dialect), connection.connection
        if compiled.writes:
            row_cache.note_write(connection, compiled.writes)
        bound, cursor = list(map(compiled.bound, parameters)), pooled.info.pop(self, None)
        rows: Sequence[Any] = []
        try:
            cursor = cursor or pooled.cursor()
            if len(bound) > _FEW_ROWS:
                cursor.executemany(compiled.sql, bound)
            else:
                for values in bound:
                    cursor.execute(compiled.sql, values)
                    rows = cursor.fetchall() if compiled.has_rows else []
        except BaseException as error:
            # This drops a lost connection, tells the `handle_error` listeners, and raises what `execute` would.
            connection._handle_dbapi_exception(error, compiled.sql, None, cursor, None)
        # A cursor that is used again knows its types already. It also holds on to its last values, however large.
        if len(rows) <= _FEW_ROWS and not compiled.has_bytes:
            pooled.info[self] = cursor
        return list(map(compiled.converted, rows) if compiled.results else rows)


def keep_rows(session: Session) -> None:
    """Has a short-lived session hold the objects that it loads. By itself it drops one that nobody refers to."""
    session.info[_KEPT] = []


class _Mapping(Generic[M]):
    """Makes the session's objects from the values of a table's columns."""

    def __init__(self, model: type[M]) -> None:
        self._mapper: Any = inspect(model)
        self._mapper.registry.configure()
        self.table: Table = self._mapper.local_table
        self._names = self.table.c.keys()
        self._key = [self._names.index(column.name) for column in self.table.primary_key]

    def object_for(self, session: Session, values: Sequence[Any]) -> M:
        """Returns the object for a row. One that the session has already is returned as it is."""
        key = self._mapper.identity_key_from_primary_key([values[index] for index in self._key])
        if (row := session.identity_map.get(key)) is None:
            row = self._mapper.class_manager.new_instance()
            row.__dict__.update(zip(self._names, values, strict=True))
            state = instance_state(row)
            state.key, state.session_id = key, session.hash_key
            session.identity_map.add(state)
            if (kept := session.info.get(_KEPT)) is not None:
                kept.append(row)
        return row  # type: ignore[no-any-return]


_mapping: Callable[[type[M]], _Mapping[M]] = cache(_Mapping)


def table_of(model: Any) -> Table:
    return SQLModel.metadata.tables[str(model.__tablename__)]


class PreparedRows(Generic[M]):
    """A query for whole rows of one table, which gives them as objects of the session."""

    def __init__(self, model: type[M], query: Select[*tuple[Any, ...]]) -> None:
        self._model, self._prepared = model, Prepared(query.with_only_columns(*table_of(model).c))

    def all(self, session: Session, /, **parameters: Any) -> list[M]:
        mapping = _mapping(self._model)
        return [mapping.object_for(session, values) for values in self._prepared.run(session, **parameters)]

    def first(self, session: Session, /, **parameters: Any) -> M | None:
        """Returns the first row, which may be cached. So parameters must be hashable, and no other table be read."""
        mapping, key = _mapping(self._model), (self, *parameters.items())
        if (values := row_cache.recall(session, key)) is None:
            if not (rows := self._prepared.run(session, **parameters)):
                return None
            values = rows[0]
            if mapping.table.name in row_cache.TABLES:
                row_cache.remember(session, key, values)
        return mapping.object_for(session, values)


_LAST_ID = Prepared(select(func.last_insert_rowid()))


@cache
def _insert_into(table: Table, returning: bool) -> Prepared:
    statement = insert(table).returning(table.c.id) if returning else insert(table)
    return Prepared(statement, [column.name for column in table.c if not column.primary_key])


def insert_row(session: Session, model: type[M], **given: Any) -> M:
    """Stores a row with a new `id`, and the defaults of the columns that are not given. Returns its object."""
    table, has_returning = table_of(model), session.get_bind().dialect.insert_returning  # SQLite has it from 3.35
    values = {column.name: _default_of(column) for column in table.c if column.name not in given} | given
    values["id"] = _insert_into(table, has_returning).value(session, **values) or _LAST_ID.value(session)
    return _mapping(model).object_for(session, [values[column.name] for column in table.c])


def _default_of(column: Any) -> Any:
    if column.default is None:
        return None
    return column.default.arg(None) if column.default.is_callable else column.default.arg
