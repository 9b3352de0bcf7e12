"""Queries on the tables in `team_tables`."""

from collections.abc import Collection, Sequence

from sqlalchemy import delete, func, or_, update
from sqlmodel import Session, col, select
from sqlmodel.sql.expression import SelectOfScalar

from lemmata.graph import Status
from lemmata.store import text_index
from lemmata.store.graph_tables import Node, Reach
from lemmata.store.prepared import OneOf, Prepared
from lemmata.store.queries import among, has_tag, has_words
from lemmata.store.tables import Module, User, now
from lemmata.store.team_tables import ApiKey, Comment, Edit, LeafClaim, Mention, Milestone, Mission, Review, TaskClaim

_HAS_GOAL = select(Module.id).where(Module.id == Mission.theorem_id, col(Module.withdrawn_at).is_(None)).exists()
"""The condition that a mission's goal is not set aside. If it is, so is the mission."""
_MISSIONS = select(Mission).where(col(Mission.deleted_at).is_(None), _HAS_GOAL).order_by(col(Mission.id))


def user_named(session: Session, name: str) -> User | None:
    return session.exec(select(User).where(User.username == name)).first()


def agents(session: Session) -> Sequence[User]:
    return session.exec(select(User).where(col(User.parent_id).is_not(None))).all()


def keys(session: Session) -> Sequence[tuple[ApiKey, User]]:
    return session.exec(select(ApiKey, User).join(User).order_by(col(ApiKey.id))).all()


def missions(words: str = "") -> SelectOfScalar[Mission]:
    return _MISSIONS.where(*has_words(words, Mission.name, Mission.description))


def find_mission(session: Session, reference: str) -> Mission | None:
    return session.exec(_MISSIONS.where((Mission.uid == reference) | (Mission.name == reference))).first()


def missions_rooted_at(session: Session, theorem: int) -> Sequence[Mission]:
    return session.exec(_MISSIONS.where(Mission.theorem_id == theorem)).all()


def missions_rooted_among(session: Session, theorems: Collection[int]) -> list[Mission]:
    return among(session, _MISSIONS, Mission.theorem_id, theorems)


def milestones_of_others(session: Session, author: int, theorems: Collection[int]) -> list[Milestone]:
    query = select(Milestone).join(Mission).where(Mission.author_id != author)
    return among(session, query, Milestone.theorem_id, theorems)


def missions_above(session: Session, theorem: int, limit: int) -> Sequence[Mission]:
    roots = select(Reach.root).where(Reach.theorem == theorem)
    return session.exec(_MISSIONS.where(col(Mission.theorem_id).in_(roots)).limit(limit)).all()


def open_mission_roots(session: Session) -> list[Module]:
    """Returns the Open goals of missions that are not deprecated, those of the oldest missions first."""
    status = select(Node.status).where(Node.id == Mission.theorem_id).scalar_subquery()
    ids = session.exec(_MISSIONS.where(status == Status.OPEN))
    roots = (session.get_one(Module, id) for id in dict.fromkeys(mission.theorem_id for mission in ids))
    return [root for root in roots if not root.deprecated_at]


def milestones(mission: int) -> SelectOfScalar[Milestone]:
    query = select(Milestone).where(Milestone.mission_id == mission)
    return query.order_by(col(Milestone.sort_order), col(Milestone.id))


def next_sort_order(session: Session, mission: int) -> int:
    last = session.exec(select(func.max(Milestone.sort_order)).where(Milestone.mission_id == mission)).one()
    return 0 if last is None else last + 1


def milestones_linked_to(session: Session, theorem: int, limit: int) -> Sequence[Milestone]:
    query = select(Milestone).where(Milestone.theorem_id == theorem)
    return session.exec(query.order_by(col(Milestone.id)).limit(limit)).all()


def relink_milestones(session: Session, old: int, new: int | None) -> None:
    session.connection().execute(update(Milestone).where(col(Milestone.theorem_id) == old).values(theorem_id=new))


def comments(
    *,
    mission: int | None = None,
    targets: Collection[str] = (),
    terms: Collection[str] = (),
    tags: Collection[str] = (),
    include_deleted: bool = False,
) -> SelectOfScalar[Comment]:
    """Returns a query for comments, newest first. They have any of the `tags`."""
    query = select(Comment).order_by(col(Comment.id).desc())
    if mission is not None:
        query = query.where(Comment.mission_id == mission)
    if targets:
        query = query.where(col(Comment.id).in_(select(Mention.comment_id).where(col(Mention.target).in_(targets))))
    if tags:
        query = query.where(or_(*(has_tag(Comment.tags, tag) for tag in tags)))
    if not include_deleted:
        query = query.where(col(Comment.deleted_at).is_(None))
    return text_index.COMMENTS.narrow(query, Comment.id, terms, newest_first=True) if terms else query


def set_mentions(session: Session, comment: int, targets: Collection[str]) -> None:
    session.connection().execute(delete(Mention).where(col(Mention.comment_id) == comment))
    session.add_all(Mention(target=target, comment_id=comment) for target in targets)


def edits(subject: str) -> SelectOfScalar[Edit]:
    return select(Edit).where(Edit.subject == subject).order_by(col(Edit.id).desc())


def reviews(session: Session, theorems: Collection[int]) -> Sequence[Review]:
    """Returns the reviews of these theorems, oldest first."""
    found = among(session, select(Review), Review.theorem_id, theorems)
    return sorted(found, key=lambda review: review.id)


def open_flags(session: Session, theorems: Collection[int]) -> list[Review]:
    """Returns the flags on these theorems that nobody has answered, oldest first."""
    return [review for review in reviews(session, theorems) if review.decision == "flag" and not review.answer]


def copy_flags(session: Session, old: int, new: int) -> None:
    """Copies the flags that no confirmation has answered. A confirmation is of one meaning, so it never passes on."""
    for flag in open_flags(session, [old]):
        session.add(Review(theorem_id=new, **flag.model_dump(exclude={"id", "uid", "theorem_id"})))


def held_claims(author: int | None = None) -> SelectOfScalar[LeafClaim]:
    query = (
        select(LeafClaim)
        .where(LeafClaim.expires_at > now())
        .order_by(col(LeafClaim.expires_at), col(LeafClaim.theorem_id))
    )
    return query if author is None else query.where(LeafClaim.author_id == author)


def count_claims(session: Session, author: int, agent: str | None) -> int:
    """Returns how many claims on theorems and tasks an account holds, under one name or under any."""
    total = 0
    for table in (LeafClaim, TaskClaim):
        query = select(func.count()).where(table.expires_at > now(), table.author_id == author)
        total += session.exec(query if agent is None else query.where(table.agent == agent)).one()
    return total


def mission_authors(session: Session) -> Sequence[int]:
    """Returns the author of each mission that has not been deleted."""
    return session.exec(select(Mission.author_id).where(col(Mission.deleted_at).is_(None))).all()


_DROP_CLAIMS = Prepared(delete(LeafClaim).where(OneOf(LeafClaim.theorem_id, "theorems")))


def drop_claims(session: Session, theorems: Collection[int]) -> None:
    if theorems:
        _DROP_CLAIMS.run(session, theorems=list(theorems))
