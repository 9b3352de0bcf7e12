"""What must hold once the storm is over."""

import hashlib
from collections import Counter
from contextlib import closing

from sqlmodel import select

from lemmata import wire
from lemmata.service.core.lockfile import ProofLine, read_lock
from lemmata.settings import Settings
from lemmata.store.database import Database
from lemmata.store.location import locate
from lemmata.store.shared_tables import SharedJob
from lemmata.store.tables import Submission
from tests.graph.oracle import Oracle, Sketch
from tests.support import eventually


def _kind(status):
    return "SOUND" if status in wire.ACCEPTING else status


def _stored(space):
    url = locate(space.workspace, Settings.load(space.workspace))
    with closing(Database(url, visiting=True)) as database, database.reading() as session:
        assert session.exec(select(SharedJob)).all() == []
        return {row.uid: row for row in session.exec(select(Submission))}


def _check_verdicts(campaign, rows, server):
    assert sorted(rows) == sorted(sent.id for sent in campaign.sent), "one row for each file, however often it was sent"
    for sent in campaign.sent:
        row = rows[sent.id]
        assert _kind(row.status) == _kind(sent.first_seen) == sent.due, (sent, row)
        assert sorted(row.details["children"]) == sorted(f"t{k}" for k in sent.children), (sent, row)
    assert set(Counter(entry["submission"] for entry in server.said("verdict")).values()) == {1}


def _check_files(space, campaign, rows):
    """Before any request, since the server must catch up by itself."""
    due = {row.path: row.sha256 for row in rows.values() if row.path}
    due |= {f"Theorems/Thm_t{n}.lean": None for n in campaign.theorems}
    eventually(lambda: read_lock(space.workspace.lock_file).keys() == due.keys())
    assert len(space.workspace.lock_file.read_text().splitlines()) == len(due)
    lines = read_lock(space.workspace.lock_file)
    found = {
        str(path.relative_to(space.root)): hashlib.sha256(path.read_bytes()).hexdigest()
        for folder in ("Proofs", "Theorems")
        for path in (space.root / folder).rglob("*")
        if path.is_file() and path.name != ".gitkeep"
    }
    assert found == {path: line.sha256 for path, line in lines.items()}, found.keys() ^ lines.keys()
    assert all(sha256 in (None, found[path]) for path, sha256 in due.items())
    return {path: line.order for path, line in lines.items() if isinstance(line, ProofLine)}


def _check_graph(client, campaign, rows, orders):
    sketches = [
        Sketch(sent.id, sent.theorem, sent.children, sent.disproof, orders[rows[sent.id].path])
        for sent in campaign.sent
        if sent.due == "SOUND"
    ]
    assert len(set(orders.values())) == len(sketches)
    oracle = Oracle(campaign.theorems, sketches)
    assert {uid for uid, row in rows.items() if row.status == "ACCEPTED"} == oracle.complete
    for n in campaign.theorems:
        assert client.theorem(f"t{n}").status == oracle.status[n], n
        leaves = {leaf.theorem_name: leaf.closability for leaf in client.leaves(f"t{n}", 200).open_leaves}
        assert leaves == {f"t{leaf}": closability for leaf, closability in oracle.leaves(n)}, n
    return Counter(oracle.status.values())


def check(space, campaign, server, client):
    """Gives the number of theorems with each status."""
    rows = _stored(space)
    _check_verdicts(campaign, rows, server)
    statuses = _check_graph(client, campaign, rows, _check_files(space, campaign, rows))
    assert {id: client.task_submission(id).result for id in campaign.task_results} == campaign.task_results
    assert [finding for finding in client.doctor().findings if finding.level == "error"] == []
    return statuses
