"""How often Lake is asked about the library, and who waits while it builds."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from functools import partial

import pytest

from lemmata import activity
from lemmata.lean.checker import Checker
from lemmata.lean.elaboration import Trace
from lemmata.lean.headers import read_library_imports
from lemmata.lean.host import Base
from lemmata.lean.imports import Import
from lemmata.lean.library import Library
from lemmata.lean.machinery import Machinery
from lemmata.lean.overlay import Overlay
from lemmata.lean.startup import start_machinery
from lemmata.lean.startup import tested_runtime as runtime_of
from lemmata.lean.toolchain import Toolchain
from lemmata.settings import Settings
from tests.support import Space, commit_all, eventually, lean

LAKEFILE = """
    name = "ours"

    [[lean_lib]]
    name = "Lib"

    [[lean_lib]]
    name = "Native"
    precompileModules = true
    """


@pytest.fixture
def library(machinery):
    return machinery.library


@pytest.fixture
def machinery(space):
    """`Lib.Slow` takes until the file `open` exists. Each module notes in `compiled` that it was."""
    imports = {"Base": "Init", "A": "Lib.Base", "B": "Lib.Base", "Slow": "Lib.Base", "After": "Lib.Slow"}
    for name, imported in imports.items():
        note = f'#eval IO.FS.withFile "{space.root}/compiled" .append (·.putStrLn "{name}")'
        wait = f'#eval show IO Unit from do while !(← System.FilePath.pathExists "{space.root}/open") do IO.sleep 20'
        space.write(f"Lib/{name}.lean", f"import {imported}\n{note}\n{wait if name == 'Slow' else ''}\n")
    space.write("Native.lean", "def native := 4\n")
    space.write("lakefile.toml", LAKEFILE)
    with closing(start_machinery(space.root, Settings(), space.root / "state")) as machinery:
        yield machinery


@pytest.fixture
def calls(monkeypatch):
    made, lake = [], Toolchain.lake

    def counted(self, folder, *arguments, **options):
        made.append(arguments[0])
        return lake(self, folder, *arguments, **options)

    monkeypatch.setattr(Toolchain, "lake", counted)
    return made


def test_a_built_list_costs_one_call_and_one_within_it_none(space, library, calls):
    lean().lake(space.root, "build", "Lib.A", "Lib.B")
    calls.clear()
    library.slice(["Lib.A", "Lib.B"])
    for imports in (["Lib.B", "Lib.A"], ["Lib.Base"], ["Std", "Lib.B"]):
        assert library.slice(imports).roots == (space.root / ".lake/build/lib/lean/Lib",)
    assert calls == ["setup-file"]


def test_a_dependency_stays_confirmed_over_a_restart_until_one_of_its_files_changes(new_space, calls):
    space, theirs = new_space(), new_space("theirs")
    theirs.write("lakefile.toml", 'name = "theirs"\n[[lean_lib]]\nname = "Lib"\n')
    theirs.write("Lib/Base.lean", "prelude\n")
    theirs.write("Lib/Top.lean", "prelude\nimport Lib.Base\n")
    required = f'name = "theirs"\ngit = "{theirs.root.as_uri()}"\nrev = "{commit_all(theirs.root)}"\n'
    space.write("lakefile.toml", f'name = "ours"\n[[require]]\n{required}')
    theirs = Space(space.root / ".lake/packages/theirs")
    top = theirs.root / ".lake/build/lib/lean/Lib/Top.olean"

    def asks_lake(*modules):
        library, asked = Library(space.root, lean(), space.root / "state", read_imports), []
        for module in modules:
            calls.clear()
            library.slice([module])
            asked.append(bool(calls))
        return asked

    with closing(Machinery(space.root, Settings(), space.root / "state", runtime_of(lean()))) as machinery:
        read_imports = partial(read_library_imports, machinery.pool)
        assert asks_lake("Lib.Top") == [True]
        assert asks_lake("Lib.Base", "Lib.Top") == [False, False]
        theirs.write("Lib/Base.lean", "prelude\nimport Init.Prelude\n")
        assert asks_lake("Lib.Base", "Lib.Top") == [True, True]
        top.write_bytes(top.read_bytes())
        assert asks_lake("Lib.Top") == [True]
        top.unlink()
        assert asks_lake("Lib.Top") == [True] and top.exists()
        theirs.write("lakefile.toml", (theirs.root / "lakefile.toml").read_text() + "leanOptions.maxRecDepth = 99\n")
        assert asks_lake("Lib.Top") + asks_lake("Lib.Top") == [True, False]


@pytest.mark.parametrize("value", [1, 2], ids=["up to date", "edited since"])
def test_lean_imports_while_lake_is_asked_and_serves_only_what_lake_left_alone(space, machinery, monkeypatch, value):
    space.write("Lib/Deep.lean", "def deep := 1\n")
    space.write("Lib/Top.lean", "import Lib.Deep\n")
    lean().lake(space.root, "build", "Lib.Top")
    space.write("Lib/Deep.lean", f"def deep := {value}\n")
    imported, import_into, lake = [], Base.import_into, Toolchain.lake

    def noted(base, *arguments):
        import_into(base, *arguments)
        imported.append(base.role)

    def late(*arguments, **options):
        eventually(lambda: imported)
        return lake(*arguments, **options)

    monkeypatch.setattr(Base, "import_into", noted)
    monkeypatch.setattr(Toolchain, "lake", late)
    trace, modules = Trace(), Checker(machinery, Overlay(None), "warm").modules
    modules.compile("Definitions.Def_d", f"import Lib.Top\ntheorem d : deep = {value} := rfl\n", trace)
    assert (trace.engine, imported.count("elaborator")) == ("warm", value)
    assert "Lean had to import Lib.Top" in trace.timings.cold_start


def test_the_imports_of_library_files_are_read_as_lake_reads_them(machinery):
    files = {
        b"": [],
        b"/- import No -/\r\nimport A.B -- import No\r\nimport \xc2\xabc d\xc2\xbb\ndef x := 1": ["A.B", "c d"],
        b"import \xff": [],
        b"import A\n/- open": [],
        b"module\nmeta import all A\npublic import B": ["A", "B"],
    }
    headers = read_library_imports(machinery.pool, list(files))
    assert [[line.module for line in lines] for lines in headers] == list(files.values())
    assert headers[-1] == [Import("A", import_all=True, is_exported=False, is_meta=True), Import("B")]


def test_a_confirmed_module_that_was_deleted_is_built_again(space, library):
    library.slice(["Lib.A"])
    (olean := space.root / ".lake/build/lib/lean/Lib/Base.olean").unlink()
    library.slice(["Lib.Base"])
    assert olean.exists()


def test_each_list_gets_the_native_code_that_it_needs_and_no_more(library):
    whole, part, reordered = map(library.slice, (["Native", "Lib.B"], ["Lib.Base"], ["Lib.B", "Native"]))
    assert whole.dynlibs + whole.plugins == reordered.dynlibs + reordered.plugins != ()
    assert part.dynlibs + part.plugins == ()


def test_a_build_shows_progress_and_holds_up_only_those_who_need_it(space, library):
    def doing(start):
        return [work for work in activity.running() if work.text.startswith(start)]

    with ThreadPoolExecutor(3) as pool:
        try:
            slow = pool.submit(library.slice, ["Lib.Slow"])
            eventually(lambda: doing("Building Lib.Slow"))
            after = pool.submit(library.slice, ["Lib.After"])
            pool.submit(library.slice, ["Lib.B"]).result(60)
            eventually(lambda: doing("Waiting for Lake to build what Lib.After"))
            [build] = doing("Building Lib.Slow")
            assert 0 < build.done < build.total
        finally:
            space.write("open", "")
        assert (slow.result().imports[-1], after.result().imports[-1]) == ("Lib.Slow", "Lib.After")
    assert sorted((space.root / "compiled").read_text().split()) == ["After", "B", "Base", "Slow"]


def test_files_that_wait_for_a_build_leave_their_cores_to_others(space, library):
    space.configure(workers=1)
    space.state(goal="True")
    proofs = [f"import {module}\ntheorem solution : True := trivial\n" for module in ("Lib.Slow", "Lib.After", "Lib.A")]
    waiting = [space.client.submit("goal", proof, wait=False) for proof in proofs[:2]]
    eventually(lambda: (space.root / "compiled").exists() and "Slow" in (space.root / "compiled").read_text())
    assert space.client.check("goal", proofs[2]).status == "ACCEPTED"
    space.write("open", "")
    assert [space.client.verdict(sent).status for sent in waiting] == ["ACCEPTED", "ACCEPTED"]
