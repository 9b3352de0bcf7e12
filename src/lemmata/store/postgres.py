"""Connects to PostgreSQL, and has it answer as SQLite does."""

import select
import time
from collections.abc import Callable
from typing import Any
from weakref import WeakKeyDictionary

import msgspec
from sqlalchemy import URL, Connection, Engine, create_engine, event, text
from sqlalchemy.dialects.postgresql.psycopg import PGCompiler_psycopg

from lemmata.errors import BadInput
from lemmata.store.location import for_libpq, shown
from lemmata.store.storable import as_json

_PING_SECONDS = 1
_SESSION = {
    "TimeZone": "UTC",
    "DateStyle": "ISO",
    # A plan is kept, and one made while a table was small would go on reading all of it once it has grown.
    # Hash joins stay: without them, `IN` over a recursive query takes quadratic time.
    "enable_seqscan": "off",
    "enable_mergejoin": "off",
    "random_page_cost": "1.1",
    "jit": "off",
    "max_parallel_workers_per_gather": "0",
    "lock_timeout": "60s",
    # A machine that has vanished must not keep its locks.
    "tcp_keepalives_idle": "10",
    "tcp_keepalives_interval": "5",
    "tcp_keepalives_count": "4",
    "tcp_user_timeout": "30000",
}
SET_UP = "".join(f"SET {name} = '{value}';" for name, value in _SESSION.items()) + (
    # What has been acknowledged must be on disk.
    "SELECT set_config('synchronous_commit', 'on', false) WHERE current_setting('synchronous_commit') = 'off'"
)
_COLLATED_OTHERWISE = text(
    "SELECT format('ALTER TABLE %I ', table_name) "
    """|| string_agg(format('ALTER %I TYPE varchar COLLATE "C"', column_name), ', ') """
    "FROM information_schema.columns WHERE table_schema = current_schema() AND table_name = ANY(:tables) "
    "AND data_type = 'character varying' AND collation_name IS NULL GROUP BY table_name"
)
_COUNTERS = text(
    "SELECT table_name, column_name FROM information_schema.columns WHERE table_schema = current_schema() "
    "AND table_name = ANY(:tables) AND column_default LIKE 'nextval(%'"
)


class _Compiler(PGCompiler_psycopg):
    def limit_clause(self, select: Any, **options: Any) -> Any:
        """Casts the offset and limit to BIGINT, since the largest that a request may give overflow an integer."""
        return super().limit_clause(select, **options).replace("::INTEGER", "::BIGINT")  # type: ignore[no-untyped-call]


def _sparing(ping: Callable[[Any], bool]) -> Callable[[Any], bool]:
    """Skips the ping of a connection that has just answered one, unless the server has closed it since."""
    pinged: WeakKeyDictionary[Any, float] = WeakKeyDictionary()

    def is_alive(connection: Any) -> bool:
        if not connection.closed and time.monotonic() - pinged.get(connection, 0) < _PING_SECONDS:
            poller = select.poll()
            poller.register(connection, select.POLLIN)
            if not poller.poll(0):
                return True
        pinged[connection] = time.monotonic()
        return ping(connection)

    return is_alive


def connect(url: URL, connections: int) -> Engine:
    conninfo = for_libpq(url)
    engine = create_engine(
        url,
        pool_size=connections * 2 // 3,
        max_overflow=connections // 3,
        pool_pre_ping=True,
        pool_use_lifo=True,
        isolation_level="READ COMMITTED",
        json_serializer=as_json,
        json_deserializer=msgspec.json.decode,
        hide_parameters=True,
    )
    engine.dialect.statement_compiler = _Compiler
    engine.dialect.do_ping = _sparing(engine.dialect.do_ping)  # type: ignore[method-assign, assignment]

    @event.listens_for(engine, "do_connect")
    def dial(dialect: Any, _: object, __: object, parameters: dict[str, Any]) -> Any:
        connection = dialect.connect(conninfo, context=parameters["context"], autocommit=True)
        try:
            if (encoding := connection.info.parameter_status("server_encoding")) != "UTF8":
                raise BadInput(
                    f"The database {shown(url)} has the encoding {encoding}, and Lean's text needs UTF8. "
                    "Make one with `createdb --encoding=UTF8 --template=template0`."
                )
            connection.execute(SET_UP)
        except BaseException:
            connection.close()
            raise
        connection.autocommit = False
        return connection

    return engine


def collate_by_bytes(connection: Connection, tables: list[str]) -> None:
    """Makes text sort by code point, with case only for ASCII, as in SQLite, whatever the database's locale."""
    for statement in connection.scalars(_COLLATED_OTHERWISE, {"tables": tables}).all():
        connection.exec_driver_sql(statement)


def after_loading(connection: Connection, tables: list[str]) -> None:
    """Moves each counter past the ids that were loaded, and tells the planner of the new rows."""
    for table, column in connection.execute(_COUNTERS, {"tables": tables}).all():
        counter = f"pg_get_serial_sequence('\"{table}\"', '{column}')"
        # A counter is not rolled back, so it only ever goes up.
        connection.exec_driver_sql(
            f'SELECT setval({counter}, max("{column}")) FROM "{table}" '
            f'HAVING max("{column}") > coalesce(pg_sequence_last_value({counter}), 0)'
        )
    connection.exec_driver_sql("ANALYZE " + ", ".join(f'"{table}"' for table in tables))
