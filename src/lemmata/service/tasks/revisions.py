"""Revisions, kept as git objects in the database. The server runs no git, and fetches nothing."""

import base64
from collections.abc import Collection, Iterator
from functools import partial

from sqlmodel import Session

from lemmata import git_objects, wire
from lemmata.errors import BadInput, NotFound, TooLarge
from lemmata.git_objects import Load, Object
from lemmata.service.core.limits import BYTES, GIT_OBJECTS
from lemmata.service.core.project import Project
from lemmata.store import task_queries
from lemmata.store.tables import User

_BYTES_IN_AN_ANSWER = 2**23


def decoded(sent: wire.GitObject | wire.ContractFile) -> bytes:
    try:
        return base64.b64decode(sent.base64, validate=True)
    except ValueError:
        raise BadInput("`base64` is not base64.") from None


def _sizes(session: Session, ids: Collection[str]) -> dict[str, int]:
    sizes = task_queries.object_sizes(session, ids)
    if missing := next((id for id in ids if id not in sizes), None):
        raise NotFound(
            f"The server has no git object {missing[:64]}. `lemmata task submit` sends a revision's objects."
        )
    return sizes


def _load(session: Session, ids: Collection[str]) -> Iterator[tuple[str, Object]]:
    return task_queries.objects(session, _sizes(session, ids))


def loader(session: Session) -> Load:
    return partial(_load, session)


def missing(project: Project, ids: list[str]) -> wire.GitIds:
    with project.database.reading() as session:
        known = task_queries.object_sizes(session, ids)
    return wire.GitIds([id for id in ids if id not in known])


def keep(project: Project, user: User, sent: list[wire.GitObject]) -> wire.GitIds:
    objects = {}
    for each in sent:
        objects[each.id] = made = Object(each.type, decoded(each))
        project.require_size(made.data, f"The git object {each.id}")
        if made.id(len(each.id)) != each.id:
            raise BadInput(f"{each.id} is not the id of what was sent for it.")
    project.limits.spend(user, {GIT_OBJECTS: len(objects), BYTES: sum(len(made.data) for made in objects.values())})
    with project.database.writing() as session:
        task_queries.keep_objects(session, objects)
    return wire.GitIds(list(objects))


def read(project: Project, ids: list[str]) -> wire.GitObjects:
    """Returns as many of these objects as fit in one answer."""
    with project.database.reading() as session:
        fitting, room = {}, _BYTES_IN_AN_ANSWER
        for id, size in _sizes(session, ids).items():
            if room > 0:
                fitting[id], room = size, room - size
        found = task_queries.objects(session, fitting)
        return wire.GitObjects([wire.GitObject(id, it.type, base64.b64encode(it.data).decode()) for id, it in found])


class Revision:
    """A commit whose objects are all stored, and that can be checked out safely."""

    def __init__(self, project: Project, commit: str) -> None:
        self.commit, self._database = commit, project.database
        with self._database.reading() as session:
            self._tree = git_objects.tree_of(commit, loader(session))
            places = git_objects.blobs(git_objects.listing(self._tree, loader(session)))
            size = sum(size * len(places[id]) for id, size in _sizes(session, places).items())
        if size > git_objects.MAX_BYTES:
            raise TooLarge(f"A revision's files may have {git_objects.MAX_BYTES >> 20} MiB in all.")
        self._folders = {".": self._tree}

    def folder(self, path: str, purpose: str) -> str:
        """Returns the tree of a folder, having made sure that it can be checked out alone."""
        if path not in self._folders:
            with self._database.reading() as session:
                if (tree := git_objects.folder_in(self._tree, path, loader(session))) is None:
                    raise BadInput(f"The revision {self.commit[:12]} has no folder `{path[:200]}`, {purpose}.")
                git_objects.listing(tree, loader(session))
            self._folders[path] = tree
        return self._folders[path]
