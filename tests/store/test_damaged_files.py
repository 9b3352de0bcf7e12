"""A lock or a backup that anyone may have written is read, or refused with a clear error."""

import json
import random
import tracemalloc
import uuid
import zipfile
from collections import Counter

import pytest
from msgspec.structs import replace

from lemmata.errors import BadInput, LemmataError
from lemmata.service.core import lockfile
from lemmata.service.core.lockfile import Origin, ProofLine, StatementLine
from lemmata.service.upkeep import archive

STATEMENT = StatementLine("Theorems/Thm_a.lean", "0" * 64, 1, str(uuid.UUID(int=1)), "a", "meaning")
PROOF = ProofLine("Proofs/a/proof.lean", "1" * 64, 1, "Theorems.Thm_a", 1, ("Theorems.Thm_b",))
DEEP = b'"unknown":' + b"[" * 100_000
BAD_LINES = {
    "nested too deeply": lockfile.encode([PROOF]).replace(b'"order"', DEEP),
    "not UTF-8": lockfile.encode([PROOF]).replace(b"Thm_b", b"Thm_\xff"),
    "a file's name too long": lockfile.encode([replace(PROOF, path=f"Proofs/a/{'é' * 126}.lean")]),
    "a folder's name too long": lockfile.encode([replace(PROOF, path=f"Proofs/{'a' * 256}/proof.lean")]),
}
PIECES = [
    b"",
    b'"',
    b"\\",
    b"\\ud800",
    b"\\u0000",
    b"\xff",
    b"\n",
    b"/",
    b"../",
    b"9" * 30,
    b"a" * 300,
    b"x",
    b"1",
    DEEP,
]


@pytest.mark.parametrize("name", BAD_LINES)
def test_a_bad_line_of_the_lock_is_named_or_skipped(tmp_path, name):
    (lock := tmp_path / "lemmata.lock").write_bytes(lockfile.encode([STATEMENT]) + BAD_LINES[name])
    with pytest.raises(BadInput, match=r"lemmata\.lock, line 2: "):
        lockfile.read_lock(lock)
    assert lockfile.read_lock(lock, lenient=True) == lockfile.read_written(lock) == {STATEMENT.path: STATEMENT}


def test_a_damaged_lock_is_refused_or_can_be_written_back(tmp_path):
    imported = replace(STATEMENT, origin=Origin("notes/", "A.lean", 1, ("a",), keys=("key",), proof="one"))
    whole, lock = lockfile.encode([STATEMENT, PROOF, imported]), tmp_path / "lemmata.lock"
    chance, outcomes = random.Random(0), Counter()
    for _ in range(500):
        place = chance.randrange(len(whole))
        lock.write_bytes(whole[:place] + chance.choice(PIECES) + whole[place + chance.randrange(3) :])
        try:
            lines = lockfile.read_lock(lock)
        except LemmataError:
            outcomes["refused"] += 1
            continue
        outcomes["read"] += 1
        lock.write_bytes(lockfile.encode(list(lines.values())))
        assert lockfile.read_lock(lock) == lines
        assert not any((tmp_path / path).exists() for path in lines)
    assert min(outcomes["read"], outcomes["refused"]) > 50


def backup_of(file, *names, padding=b"", offset=None):
    manifest = {"format": 1, "lemmata": "0.1.0", "created_at": "", "rows": {}, "members": len(names) + 1}
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as members:
        members.writestr("lemmata-backup.json", padding + json.dumps(manifest).encode())
        for name in (*names, archive.DATABASE):
            members.writestr(name, b"")
        if offset:
            members.getinfo(archive.DATABASE).header_offset = offset
    return file


@pytest.mark.parametrize(
    "names",
    [["a.lean", "a.lean/b.lean"], ["a.lean", "a.lean/b/c.lean"], ["a" * 300 + ".lean"], ["a/" * 3000 + "a.lean"]],
)
def test_a_backup_whose_files_cannot_be_made_is_refused(tmp_path, names):
    with pytest.raises(BadInput, match="is damaged"):
        archive.unpack(backup_of(tmp_path / "bad.zip", *(f"files/{name}" for name in names)), tmp_path / "out")


@pytest.mark.parametrize("offset", [2**62, 2**64 - 1])
def test_a_backup_that_points_beyond_its_end_is_refused(tmp_path, offset):
    with pytest.raises(BadInput, match="list of contents is wrong"):
        archive.unpack(backup_of(tmp_path / "bad.zip", offset=offset), tmp_path / "out")


def test_a_manifest_that_unpacks_to_too_much_is_not_read(tmp_path):
    assert archive.unpack(backup_of(tmp_path / "good.zip", padding=b" " * 1000), tmp_path / "out").members == 1
    file = backup_of(tmp_path / "bad.zip", padding=b" " * 2**24)
    tracemalloc.start()
    try:
        assert archive.manifest_of(file) is None
        with pytest.raises(BadInput, match="is damaged"):
            archive.unpack(file, tmp_path / "out")
        assert tracemalloc.get_traced_memory()[1] < 2**23
    finally:
        tracemalloc.stop()
