"""What the workspace holds for a row of the database: a file, and a line of the lock."""

from typing import NamedTuple

from sqlmodel import Session

from lemmata.layout import PROOFS, STATEMENT_PREFIX, path_of, without_bom
from lemmata.service.core import lockfile, origins
from lemmata.service.core.differences import Key
from lemmata.service.core.lockfile import DefinitionLine, Line, ProofLine, StatementLine
from lemmata.store import queries
from lemmata.store.tables import Module, Submission


class Entry(NamedTuple):
    key: Key
    line: Line
    content: bytes


def proof_path(target: str, sha256: str, disproof: bool) -> str:
    return f"{PROOFS}/{target.removeprefix(STATEMENT_PREFIX)}/{'disproof' if disproof else 'proof'}_{sha256[:12]}.lean"


def module_line(row: Module) -> Line:
    kind = StatementLine if row.kind == "problem" else DefinitionLine
    place = path_of(row.module), row.sha256, lockfile.FORMAT
    return kind(
        *place,
        row.uid,
        row.name,
        row.meaning,
        row.version,
        row.replaced_by,
        row.deprecated_at is not None,
        tuple(row.placeholders or ()),
        origins.read(row.origin),
    )


def proof_line(row: Submission, content: bytes, target: str, order: int) -> Line:
    return ProofLine(
        path=str(row.path),
        sha256=lockfile.digest_of(content),
        format=lockfile.FORMAT,
        target=target,
        order=order,
        children=tuple(row.details["child_modules"]),
        disproof=row.proof_type == "disprove",
        deprecated=row.deprecated_at is not None,
        stale=lockfile.stale_mark(row.stale_reason),
    )


def has_file(row: Module | Submission) -> bool:
    return not row.withdrawn_at if isinstance(row, Module) else bool(row.path) and row.stale_reason != "superseded"


def row_with(session: Session, key: Key) -> Module | Submission:
    return session.get_one(Module, key[1]) if key[0] is Module else session.get_one(Submission, key[1])


def entry_of(session: Session, row: Module | Submission) -> Entry:
    content = without_bom(queries.content(session, row.sha256))
    if isinstance(row, Module):
        return Entry((Module, row.id), module_line(row), content)
    target, order = queries.by_id(session, Module, row.theorem_id).module, queries.order_of(session, row.id)
    return Entry((Submission, row.id), proof_line(row, content, target, order), content)
