"""Contracts as people write and save them."""

import pytest

from lemmata.client.workspace.task_files import read_contracts
from lemmata.errors import BadInput
from lemmata.service.tasks.contracts import parse
from tests.support import REPOSITORY
from tests.tasks.helpers import contract

ORDERS = (REPOSITORY / "examples/migration/Tasks/orders.toml").read_text()
SAVED = {
    "bom": ("\ufeff" + ORDERS).encode(),
    "crlf": ORDERS.replace("\n", "\r\n").encode(),
    "cr": ORDERS.replace("\n", "\r").encode(),
    "no final newline": ORDERS.rstrip().encode(),
}


def read(tmp_path, content):
    (file := tmp_path / "saved.toml").write_bytes(content)
    return parse(read_contracts([file])[0].content)


@pytest.mark.parametrize("way", SAVED)
def test_it_reads_the_same_however_it_was_saved(tmp_path, way):
    assert read(tmp_path, SAVED[way]) == parse(ORDERS)
    assert "\r" not in read(tmp_path, SAVED[way]).checks[0].command


@pytest.mark.parametrize("encoding", ["utf-16", "utf-16-le", "cp1252"])
def test_another_encoding_is_named(tmp_path, encoding):
    with pytest.raises(BadInput, match="Save it as UTF-8"):
        read(tmp_path, ("# café\n" + ORDERS).encode(encoding))


def check(**keys):
    return contract("a", checks=[{"name": "c", "level": "unit", "command": "true"} | keys])


FAULTS = [
    (contract("a", depend=["b"]), "`depend`: there is no such key. Did you mean `depends`?"),
    (check(netwrok=True), "`checks` no. 1 `netwrok`: there is no such key. Did you mean `network`?"),
    (check(depends=["b"]), "Put it above the first [[checks]]"),
    (check(network="false"), "`network`: Input should be a valid boolean"),
    (check(level="proof"), "only Lean gives `proof`"),
    (check(level="review"), "a person's sign-off"),
    (check(command=" "), "needs a `command`"),
    (check(command=["make"]), "`command`: Input should be a valid string"),
    (check(seconds=0), "`seconds`"),
    (contract("a", version="2"), "`version`: Input should be a valid integer"),
    (contract("a", version=1.5), "`version`: Input should be a valid integer"),
    (contract("a", version=True), "`version`: Input should be a valid integer"),
    (contract("a", version=10**30), "`version`"),
    (contract("a", depends="b"), "`depends`: Input should be a valid array"),
    (contract("a", depends=["b", "b"]), "`depends` has `b` twice"),
    (contract("../a"), "`name`: a name has only"),
    (contract("a", artifact="../up"), "inside the revision"),
    (contract("a", title="\0"), "NUL"),
    ('name = "a"\nversion = 1\nproduces = "x"\nchecks = []', "`checks`: List should have at least 1 item"),
    ("", "`name`: it is missing"),
    ("name = a", "not valid TOML: Invalid value (at line 1"),
    ("a = " + "[" * 5000, "not valid TOML"),
]


@pytest.mark.parametrize(("text", "message"), FAULTS, ids=[message for _, message in FAULTS])
def test_a_fault_is_named(text, message):
    with pytest.raises(BadInput) as refusal:
        parse(text)
    assert message in str(refusal.value)


def test_checks_run_by_level_and_then_as_written():
    levels = {"z": "integration", "y": "unit", "x": "integration", "w": "build"}
    parsed = parse(contract("a", checks=[{"name": n, "level": it, "command": "true"} for n, it in levels.items()]))
    assert [each.name for each in parsed.checks] == ["w", "y", "z", "x"]


def test_a_folder_brings_its_files_and_no_hidden_ones(tmp_path):
    for name in ("a/contract.toml", "a/mock/m.py", "a/.env", "a/__pycache__/m.pyc", "b.toml", "notes.md"):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text("")
    assert [[file.path for file in found.files] for found in read_contracts([tmp_path])] == [["mock/m.py"], []]
