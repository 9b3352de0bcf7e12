"""The modules that an import has written, and those that rest on a placeholder."""

from collections.abc import Collection, Sequence

from sqlalchemy import bindparam
from sqlalchemy import select as select_columns
from sqlmodel import Session, col, select

from lemmata.store.frontier import modules
from lemmata.store.graph_source import edges, nodes, sketches
from lemmata.store.prepared import Prepared
from lemmata.store.queries import HAS_FILE, among
from lemmata.store.tables import HAS_PLACEHOLDERS, IS_IMPORTED, Module, Submission

_STANDING = select(Module).where(col(Module.withdrawn_at).is_(None)).order_by(col(Module.id))
_ANY_PLACEHOLDER = Prepared(select_columns(modules.c.id).where(HAS_PLACEHOLDERS).limit(1))


def standing(session: Session) -> Sequence[Module]:
    """Returns every module that is not withdrawn, each after those that it imports."""
    return session.exec(_STANDING).all()


def imported(session: Session) -> Sequence[Module]:
    """Returns the modules that have an origin, old versions too."""
    return session.exec(_STANDING.where(IS_IMPORTED)).all()


def statements_from(session: Session, file: str) -> Sequence[Module]:
    current = col(Module.replaced_by).is_(None), col(Module.deprecated_at).is_(None), Module.kind == "problem"
    return session.exec(_STANDING.where(IS_IMPORTED, Module.origin_file == file, *current)).all()


def proofs(session: Session) -> Sequence[Submission]:
    """Returns the submissions that have a file in `Proofs/`, oldest first."""
    return session.exec(select(Submission).where(HAS_FILE).order_by(col(Submission.id))).all()


def accepted_for(session: Session, theorems: Collection[int]) -> list[Submission]:
    """Returns the accepted submissions for these theorems, stale and superseded ones too."""
    query = select(Submission).where(col(Submission.path).is_not(None)).order_by(col(Submission.id))
    return among(session, query, Submission.theorem_id, theorems)


def placeholders_under(session: Session, theorem: Module) -> list[str]:
    """Returns the placeholders in the statements that a theorem's proof rests on, or else its live sketches."""
    if theorem.verified or not _ANY_PLACEHOLDER.run(session):
        return []
    under = select_columns(nodes.c.id).where(nodes.c.id == bindparam("root")).cte("under", recursive=True)
    under = under.union(
        select_columns(edges.c.child)
        .select_from(under.join(sketches, sketches.c.parent == under.c.id).join(edges))
        .where(sketches.c.live | sketches.c.complete, ~sketches.c.stale)
    )
    query = select_columns(modules.c.placeholders).join(under, under.c.id == modules.c.id).where(HAS_PLACEHOLDERS)
    return sorted({name for names in session.connection().scalars(query, {"root": theorem.id}) for name in names})
