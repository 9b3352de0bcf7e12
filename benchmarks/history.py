"""Gives a workspace a long history, straight into its tables, files and lock. Lean never sees it.

The graph is a tree whose sketches also use a few popular lemmas. Under its root hang a chain of a tenth of the
theorems, and a sketch with a sixtieth as its children. One leaf has a submission for every tenth theorem.
"""

import hashlib
import random
import uuid
from collections import defaultdict
from datetime import timedelta
from itertools import pairwise

from sqlalchemy import column, table

from benchmarks.synthetic import WORDS, insert_all
from lemmata.layout import path_of
from lemmata.service.core import lockfile
from lemmata.service.core.entries import proof_path
from lemmata.service.reading import terms
from lemmata.store import queries
from lemmata.store.database import Database
from lemmata.store.graph import GraphStore
from lemmata.store.location import sqlite_url
from lemmata.store.tables import Content, Module, PublishJob, Submission, User, now
from lemmata.store.team_tables import Comment, LeafClaim, Mention, Milestone, Mission

_FIRST_ID = 1000
"""Above those of the rows that are there already."""
_AGENTS, _POPULAR = 20, 10


class History:
    """A theorem is known here by its place in `theorems`."""

    def __init__(self, workspace, count):
        self._workspace, self._chance = workspace, random.Random(2)
        self._rows, self._blanks, self._lines, self._sketches = defaultdict(list), {}, [], []
        self._terms = defaultdict(list)
        database = Database(sqlite_url(workspace))
        with database.writing() as session:
            self._environment = session.get_one(Module, 1).environment_id
            self._authors = [1, *(self._add(User, username=f"agent{n}")["id"] for n in range(_AGENTS))]
            self.definitions = [self._module("definition", f"Shape{n}", []) for n in range(max(3, count // 50))]
            self.theorems = [self._statement(n) for n in range(count)]
            self._grow(count)
            self._attempts(count)
            self._teamwork(count)
            self._save(session)
        database.close()
        with workspace.lock_file.open("ab") as file:
            file.write(lockfile.encode(self._lines))

    def uids(self, kind, **wanted):
        return [row["uid"] for row in self._rows[kind] if wanted.items() <= row.items()]

    def _add(self, table, /, **values):
        if table not in self._blanks:
            self._blanks[table] = dict.fromkeys(table.__table__.columns.keys()) | dict(table().__dict__)
            del self._blanks[table]["_sa_instance_state"]
        row = self._blanks[table] | values
        if "uid" in row:
            uid = uuid.UUID(int=self._chance.getrandbits(128))
            row |= {"id": _FIRST_ID + len(self._rows[table]), "uid": str(uid)}
        self._rows[table].append(row)
        return row

    def _content(self, text):
        return self._add(Content, sha256=hashlib.sha256(data := text.encode()).hexdigest(), data=data)["sha256"]

    def _write(self, path, text):
        (file := self._workspace.root / path).parent.mkdir(parents=True, exist_ok=True)
        file.write_text(text)

    def _author(self):
        return 1 if self._chance.random() < 0.5 else self._chance.choice(self._authors)

    def _prose(self):
        return "It follows from the " + " and the ".join(self._chance.sample(WORDS, 3)) + "."

    def _statement(self, n):
        return self._module("problem", f"{self._chance.choice(WORDS)}_{n}", [self._chance.choice(self.definitions)])

    def _module(self, kind, name, uses):
        imports, type = [used["module"] for used in uses], f"∀ (a b : Nat), a + b + {name}.k = b + (a + {name}.k)"
        module = f"Theorems.Thm_{name}" if kind == "problem" else f"Definitions.Def_{name}"
        preamble = "".join(f"import {used}\n" for used in imports)
        text = f"{preamble}theorem {name} : {type} := by sorry\n"
        sha256, author, prose = self._content(text), self._author(), self._prose()
        row = self._add(
            Module,
            kind=kind,
            name=name,
            module=module,
            folded=module.lower(),
            imports=imports,
            sha256=sha256,
            meaning=sha256,
            type=type,
            type_key=sha256,
            prose=prose,
            preamble_length=len(preamble),
            author_id=author,
            environment_id=self._environment,
            tags=[self._chance.choice(WORDS)],
        )
        path, words = path_of(module), name.lower().split("_")
        self._add(
            PublishJob, kind=kind, status="PUBLISHED", file=path, sha256=sha256, author_id=author, module_id=row["id"]
        )
        self._index("module_text", row, [*words, *map(terms.in_name, words), prose])
        self._write(path, text)
        line = lockfile.StatementLine if kind == "problem" else lockfile.DefinitionLine
        self._lines.append(line(path, sha256, lockfile.FORMAT, row["uid"], name, sha256))
        return row

    def _index(self, index, row, words):
        self._terms[index].append({"rowid": row["id"], "terms": " ".join(words)})

    def _submit(self, theorem, status, **values):
        text = f"-- attempt {len(self._rows[Submission])}\ntheorem solution : {theorem['type']} := by\n  omega\n"
        usual = {"claim": "prove", "proof_type": "prove", "engine": "warm", "environment_id": self._environment}
        own = {"theorem_id": theorem["id"], "author_id": self._author(), "sha256": self._content(text)}
        return self._add(Submission, status=status, **usual, **own, **values), text

    def _sketch(self, parent, children):
        theorem, below = self.theorems[parent], [self.theorems[child] for child in dict.fromkeys(children)]
        modules = [child["module"] for child in below]
        details = {"children": [child["name"] for child in below], "child_modules": modules, "imports": modules}
        row, text = self._submit(theorem, "SKETCH_ACCEPTED", details=details)
        row["path"] = proof_path(theorem["module"], row["sha256"], False)
        self._write(row["path"], text)
        line = lockfile.ProofLine(
            row["path"], row["sha256"], lockfile.FORMAT, theorem["module"], row["id"], tuple(modules)
        )
        self._lines.append(line)
        self._sketches.append((row["id"], theorem["id"], [child["id"] for child in below]))

    def _grow(self, count):
        chance, places = self._chance, iter(range(count))

        def take(many):
            return [next(places) for _ in range(many)]

        root, wide, hard = take(3)
        popular, chain, spread, tree = take(_POPULAR), take(count // 10), take(count // 60), list(places)
        self._sketch(root, [tree[0], chain[0], wide, hard])
        self._sketch(wide, spread)
        for upper, lower in pairwise(chain):
            self._sketch(upper, [lower])
        for lemma in popular[1:]:
            self._sketch(lemma, [])
        leaves = []
        for place, theorem in enumerate(tree):
            if children := tree[3 * place + 1 : 3 * place + 4]:
                self._sketch(theorem, children + chance.sample(popular, chance.randrange(3)))
                if chance.random() < 0.1:
                    self._sketch(theorem, [children[0], chance.choice(tree[-len(tree) // 2 :])])
            elif chance.random() < 0.6:
                self._sketch(theorem, [])
            else:
                leaves.append(theorem)
        self.leaves, self.inner = ([self.theorems[place] for place in part] for part in (leaves, tree[1:40]))
        named = {"root": root, "wide": wide, "hard": hard, "popular": popular[0], "deep": chain[0], "end": chain[-1]}
        self.named = {role: self.theorems[place] for role, place in named.items()}

    def _attempts(self, count):
        for theorem in [*self._chance.choices(self.theorems, k=count // 2), *[self.named["hard"]] * (count // 10)]:
            self._submit(theorem, "CE", reason="lean_error", error_message="omega could not prove the goal")

    def _teamwork(self, count):
        goals = [self.named["root"], *self.inner[: max(2, count // 1000)]]
        missions = [
            self._add(Mission, name=f"mission{n}", description=self._prose(), theorem_id=goal["id"], author_id=1)
            for n, goal in enumerate(goals)
        ]
        first = missions[0]["id"]
        for n, theorem in enumerate(self._chance.sample(self.theorems, count // 30)):
            said = {"title": f"Step {n}", "description": self._prose()}
            self._add(Milestone, mission_id=first, sort_order=n, theorem_id=theorem["id"], **said)
        for n, theorem in enumerate(self._chance.choices(self.theorems, k=count)):
            theorem = self.named["hard"] if n % 10 == 0 else theorem
            place = {"mission_id": first} if n % 3 == 0 else {"theorem_id": theorem["id"]}
            body = f"{self._prose()} See [this](p2m:theorem/{theorem['uid']})."
            said = {"body": body, "links": [("theorem", theorem["uid"])], "tags": ["attempt"] * (n % 2)}
            comment = self._add(Comment, author_id=self._author(), is_agent=True, **place, **said)
            self._add(Mention, target=theorem["uid"], comment_id=comment["id"])
            self._index("comment_text", comment, [body])
        for leaf in self.leaves[::4]:
            times = {"claimed_at": now(), "expires_at": now() + timedelta(hours=1), "times": 1}
            self._add(LeafClaim, theorem_id=leaf["id"], author_id=self._authors[1], agent="", **times)

    def _save(self, session):
        for kind in (User, Content, Module, PublishJob, Submission, Mission, Milestone, Comment, Mention, LeafClaim):
            insert_all(session, kind, self._rows[kind])
        for index, rows in self._terms.items():
            insert_all(session, table(index, column("rowid"), column("terms")), rows)
        completed = []
        with GraphStore(session).editing() as graph:
            for theorem in self.theorems:
                graph.add_theorem(theorem["id"])
            for id, parent, children in self._sketches:
                completed += graph.add_sketch(id, parent, children, disproof=False, order=id).completed
            for mission in self._rows[Mission]:
                graph.watch(mission["theorem_id"])
        queries.update(session, Submission, completed, status="ACCEPTED", accepted_at=now())
