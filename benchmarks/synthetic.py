"""Writes a large graph straight into a workspace's tables and lock. Lean never sees it."""

import random
import uuid
from itertools import islice

from sqlalchemy import column, insert, table

from lemmata.service.core import lockfile
from lemmata.service.reading.terms import in_name
from lemmata.store.database import Database
from lemmata.store.graph import GraphStore
from lemmata.store.location import sqlite_url
from lemmata.store.tables import Module, Submission

WORDS = [
    f"{stem}{kind}" for stem in ("prime", "group", "ideal", "sheaf", "curve") for kind in ("rank", "bound", "lift")
]
_CHILDREN = 9


def insert_all(session, into, rows):
    rows = iter(rows)
    while chunk := list(islice(rows, 10_000)):
        session.connection().execute(insert(into), chunk)


def fill(workspace, real, count):
    """The `real` statements, registered already, become leaves. Gives the names of the others, the root first.

    Nine in ten theorems have a sketch with nine children, and half of the rest are Proved.
    """
    chance, ids = random.Random(1), range(real + 1, real + 1 + count)
    names = {id: f"{chance.choice(WORDS)}_{id}" for id in ids}
    uids = {id: str(uuid.UUID(int=chance.getrandbits(128))) for id in ids}
    inner = ids[: count * 9 // 10]

    def children(id):
        near = id + 1 + chance.randrange(min(20, ids[-1] - id))
        far = [chance.randrange(id + 1, ids.stop) for _ in range(_CHILDREN - 1)]
        return list(dict.fromkeys([near, *far, *([1 + id % real] if id - ids.start < 3 * real else [])]))

    sketches = {id: children(id) for id in inner} | {id: [] for id in ids[len(inner) :: 2]}
    database = Database(sqlite_url(workspace))
    with database.writing() as session:
        module = session.get_one(Module, 1).model_dump()
        own = {"theorem_id": 1, "author_id": 1, "sha256": module["sha256"], "claim": "prove", "proof_type": "prove"}
        submission = Submission(**own, engine="warm", status="SKETCH_ACCEPTED").model_dump()

        def statement(id):
            place = f"Theorems.Thm_{names[id]}"
            return module | {
                "id": id,
                "uid": uids[id],
                "name": names[id],
                "module": place,
                "folded": place,
                "type_key": str(id),
            }

        def terms(id):
            word = names[id].partition("_")[0]
            return {"rowid": id, "terms": f"{word} {id} {in_name(word)} {in_name(str(id))}"}

        insert_all(session, Module, map(statement, ids))
        insert_all(session, table("module_text", column("rowid"), column("terms")), map(terms, ids))
        insert_all(session, Submission, (submission | {"id": id, "uid": uids[id], "theorem_id": id} for id in sketches))
        with GraphStore(session).editing() as graph:
            for id in ids:
                graph.add_theorem(id)
            for id, below in sketches.items():
                graph.add_sketch(id, id, below, disproof=False, order=id)
            graph.watch(ids[0])
    database.close()
    with workspace.lock_file.open("ab") as file:
        same = module["sha256"], lockfile.FORMAT
        lines = [
            lockfile.StatementLine(f"Theorems/Thm_{names[id]}.lean", *same, uids[id], names[id], module["meaning"])
            for id in ids
        ]
        file.write(lockfile.encode(lines))
    return list(names.values())
