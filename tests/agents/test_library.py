"""`lookup` and `search --library`, on Lean's own library and a small one of the project's."""

import asyncio
import sqlite3
from contextlib import closing

import pytest

from lemmata import wire
from lemmata.errors import BadInput, NotFound, TooMany
from lemmata.lean import declarations
from lemmata.service.core.project import Project
from lemmata.service.reading.library import Catalogue
from lemmata.settings import Settings
from tests.mcp.test_agents import connected
from tests.support import eventually, lean

_LIBRARY = {
    "Shapes": """
        /-- The area of a zonogon, which is centrally symmetric.

        Coxeter gave the name. -/
        def Zonogon.area (n : Nat) := 2 * n
        prefix:max "⬡" => Zonogon.area
        theorem Zonogon.area_reversed (l : List Nat) : ⬡l.reverse.length = ⬡l.length := by simp
        @[deprecated Zonogon.area (since := "2027")] def Zonogon.size := Zonogon.area
        private def Zonogon.secret := 1
        inductive Zonohedron | cube | prism deriving Repr
        set_option doc.verso true in
        /-- Counts *faces*. -/
        def Zonohedron.faces (_ : Zonohedron) := 6
        """,
    # No file can import both.
    "Left": "def twin := 1\ndef leftOnly : Nat := 1",
    "Right": "def twin := true\ndef rightOnly : Bool := true",
    "Unbuilt": "def unbuiltYet := 1",
}


def build(space, *modules):
    lean().lake(space.root, "build", *(f"Lib.{module}" for module in modules))


@pytest.fixture(scope="module")
def space(new_shared_space):
    space = new_shared_space()
    space.write("lakefile.toml", 'name = "shapes"\n[[lean_lib]]\nname = "Lib"\nglobs = ["Lib.+"]\n')
    for module, text in _LIBRARY.items():
        space.write(f"Lib/{module}.lean", text)
    space.init(workers=1)
    build(space, "Shapes", "Left", "Right")
    definitions = """
        /-- Loud \x1b[31m[red]. -/
        def Tree.depth := 3
        inductive Leaf | one deriving Inhabited
        def leftOnly := 0
        """
    space.write("Definitions/Def_Trees.lean", definitions)
    space.write("Theorems/Thm_odd_hypotenuse.lean", "/-- Classical. -/\ntheorem odd_hypotenuse : 5 % 2 = 1 := sorry")
    assert space.sync().refused == []
    return space


def names(space, words, **options):
    return [each.name for each in space.client.search(words, library=True, **options).declarations]


def module_ids(space):
    """Each module with the id of one declaration, which changes if the module is indexed again."""
    query = "SELECT m.name, min(d.id) FROM module AS m JOIN declaration AS d ON d.module_id = m.id GROUP BY 1"
    with closing(sqlite3.connect(space.workspace.library_index)) as index:
        return set(index.execute(query))


def test_indexing_is_a_job_that_outlasts_its_caller_and_keeps_no_check_waiting(space):
    client = space.client

    def start():
        with pytest.raises(TooMany, match="still being indexed"):
            client.transport.call("GET", "/search", wire.Found, q="gcd", library=True, wait=0)
        return eventually(lambda: [job for job in client.queue().jobs if job.progress and job.progress[0].done])[0]

    assert client.lookup("odd_hypotenuse").status == "Open" and client.queue().jobs == []
    job = start()
    assert (job.kind, job.progress[0].text) == ("index", "Indexing the library")
    assert client.check("odd_hypotenuse", "theorem solution : 5 % 2 = 1 := rfl").status == "ACCEPTED"
    assert [each.id for each in client.cancel(job.id)] == [job.id]
    assert start().progress[0].total < job.progress[0].total
    eventually(lambda: not client.queue().jobs, seconds=300)
    assert not (space.root / ".lake/build/lib/lean/Lib/Unbuilt.olean").exists()


@pytest.mark.parametrize(
    ("words", "first"),
    [
        ("Nat.gcd", "Nat.gcd"),
        ("List.length List.reverse", "List.length_reverse"),
        ("nat.ADD_COM", "Nat.add_comm"),
        ("list map", "List.map"),
        ("natural addition is commutative", "Nat.add_comm"),
        ("centrally symmetric", "Zonogon.area"),
        ("coxeter", "Zonogon.area"),
        ("ogon.area_rev", "Zonogon.area_reversed"),
        ("Zonogon.area List.length", "Zonogon.area_reversed"),
        ("counts faces", "Zonohedron.faces"),
    ],
)
def test_the_best_match_comes_first(space, words, first):
    assert names(space, words)[0] == first


def test_what_a_search_gives(space):
    assert {"Nat.add_comm", "Int.add_comm"} <= set(names(space, "add_com", limit=5))
    assert {"Nat.gcd", "Int.gcd"} <= set(names(space, "greatest common divisor"))
    assert names(space, "", constants=["Zonogon.area"]) == ["Zonogon.area_reversed"]
    assert names(space, "zonogon") == ["Zonogon.area", "Zonogon.area_reversed", "Zonogon.size"]
    written = {"Zonohedron", "Zonohedron.cube", "Zonohedron.prism", "Zonohedron.faces", "instReprZonohedron"}
    assert set(names(space, "zonohedron")) == written
    assert names(space, "gcd", limit=30) == names(space, "gcd", limit=10) + names(space, "gcd", offset=10)
    found = space.json("search", "--library", "odd_hyp")
    assert [hit["theorem_name"] for hit in found["theorems"]] == ["odd_hypotenuse"] and not found["more"]
    assert space.client.search("gcd").declarations == [] and space.client.search("gcd", library=True).more
    shown = space.cli("search", "--library", "zonogon").stdout
    assert "⬡l.reverse.length = ⬡l.length" in shown and "deprecated" in shown and "Coxeter" not in shown
    for odd in ('gcd" OR "zonogon', "NEAR(qqq*) {name}:", "qqq ααα₁"):
        assert names(space, odd) == []
    with pytest.raises(BadInput):
        names(space, "+")


def test_lookup(space):
    client = space.client
    assert space.json("lookup", "Zonogon.area") == {
        "name": "Zonogon.area",
        "type": "Nat → Nat",
        "module": "Lib.Shapes",
        "doc": "The area of a zonogon, which is centrally symmetric.\n\nCoxeter gave the name.",
        "kind": "def",
        "import_line": "import Lib.Shapes",
        "deprecated": False,
        "status": None,
    }
    found = client.lookup("Nat.add_comm")
    assert (found.type, found.import_line) == ("∀ (n m : Nat), n + m = m + n", "")
    assert client.lookup("Std.HashMap.insert").import_line == "import Std.Data.HashMap.Basic"
    assert client.lookup("Lean.Expr").kind == "inductive" and "motive" in client.lookup("Zonohedron.casesOn").type
    assert client.lookup("rightOnly").type == "Bool" and client.lookup("twin").type in ("Nat", "Bool")


def test_lookup_in_the_workspace(space):
    client = space.client
    found = client.lookup("odd_hypotenuse")
    assert (found.type, found.doc, found.module) == ("5 % 2 = 1", "Classical.", "Theorems.Thm_odd_hypotenuse")
    found = client.lookup("Tree.depth")
    assert (found.type, found.status, found.import_line) == ("Nat", "Definition", "import Definitions.Def_Trees")
    assert client.lookup("instInhabitedLeaf").type == "Inhabited Leaf"
    assert client.lookup("leftOnly").module == "Definitions.Def_Trees"
    assert "Loud \\x1b[31m[red]." in space.cli("lookup", "Tree.depth").stdout


@pytest.mark.parametrize(
    ("name", "meant"),
    [
        ("List.lenght_reverse", "List.length_reverse"),
        ("List.reverse_length", "List.length_reverse"),
        ("area_reversed", "Zonogon.area_reversed"),
        ("od_hypotenuse", "odd_hypotenuse"),
        ("Tree.dept", "Tree.depth"),
    ],
)
def test_an_unknown_name_gets_near_names(space, name, meant):
    with pytest.raises(NotFound, match=f"Did you mean `{meant}`"):
        space.client.lookup(name)


def test_through_mcp(space):
    async def work():
        async with connected(space) as call:
            assert (await call("search", words="zonogon", library=True))["declarations"][0]["name"] == "Zonogon.area"
            assert (await call("lookup", name="Zonogon.area"))["import_line"] == "import Lib.Shapes"
            assert "Did you mean `Zonogon.area`" in await call.refusal("lookup", name="Zonogon.arae")

    asyncio.run(work())


def test_the_index_survives_a_restart_and_follows_the_library(space):
    assert names(space, "unbuiltYet") == []
    before = module_ids(space)
    space.stop()
    assert names(space, "rightOnly")[0] == "rightOnly" and module_ids(space) == before
    space.write("Lib/Right.lean", "def rightOnly : String := default")
    (space.root / "Lib/Left.lean").unlink()
    build(space, "Unbuilt", "Right")
    assert names(space, "unbuiltYet") == ["unbuiltYet"] and space.client.lookup("rightOnly").type == "String"
    assert "twin" not in names(space, "twin")
    assert {module for module, _ in module_ids(space) ^ before} == {"Lib.Left", "Lib.Right", "Lib.Unbuilt"}


def test_a_module_that_could_not_be_listed_is_listed_by_the_next_server(space, monkeypatch):
    space.client.lookup("Zonogon.area")
    space.stop()
    with closing(sqlite3.connect(space.workspace.library_index)) as index, index:
        index.execute("UPDATE module SET stamp = 'old' WHERE name = 'Lib.Shapes'")
    monkeypatch.setattr(declarations, "read", lambda _, oleans: [None] * len(oleans))
    monkeypatch.setattr(declarations.Printer, "prepare", lambda _: None)
    with closing(Project(space.workspace, Settings.load(space.workspace))) as project:
        (catalogue := Catalogue(project)).update()
        assert catalogue.ask(lambda snapshot: snapshot.index.named("Zonogon.area"), 0) == []
    assert space.client.lookup("«Zonogon».area").module == "Lib.Shapes"


def test_a_damaged_index_is_built_again(space):
    space.stop()
    for file in space.workspace.state.glob("library-index*"):
        file.write_bytes(b"not a database" * 100)
    with pytest.raises(TooMany, match="still being indexed"):
        space.client.transport.call("GET", "/lookup", wire.Declaration, name="Nat", wait=0)
    eventually(lambda: module_ids(space))
