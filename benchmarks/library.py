"""Indexing and searching the library that `--workspace` names, as it is and padded to Mathlib's size.

The padding is compiled modules, with copies of the theorems that `--imports` brings.
"""

import sqlite3
import statistics
from contextlib import closing
from functools import partial

from benchmarks.harness import Row, milliseconds, scratch
from lemmata.errors import NotFound

MATHLIB_SIZE = 400_000
_TENTH_MS = 100
_SEARCHES = {
    "a common word": ["eq", "of", "nat", "the", "type", "self", "add", "le"],
    "words": [
        *("division with remainder", "sorted list", "power of two", "empty intersection", "strict monotone"),
        *("inverse of a product", "left cancel", "binary search"),
    ],
    "part of a name": ["sub_sel", "pow_suc", "ength_appe", "NOT_LT", "toFins", "mem_fil", "div_add_m", "zero_l"],
    "constants": [
        *("List.map List.filter", "Nat.lcm", "HPow.hPow HMul.hMul", "Array.size Array.push", "Dvd.dvd Nat.succ"),
        *("Eq Nat", "Option.bind", "Int.natAbs LT.lt"),
    ],
}
_NAMES = ["Nat.mul_comm", "List.foldr", "Int.emod_emod", "Array.size_map", "Or.elim", "Std.HashMap.insert"]
_PADDING = """
open Lean in
set_option maxHeartbeats 0 in
run_meta do
  let env ← getEnv
  let theorems ← env.constants.map₁.valuesArray.filterM fun info =>
    return info.isTheorem && !info.name.isInternalDetail && (← findDeclarationRanges? info.name).isSome
  for copy in [0:{count} / theorems.size + 1] do
    let module := `Padding ++ .mkSimple s!"Copy{{copy}}"
    let originals := theorems.extract 0 ({count} - copy * theorems.size)
    let renamed (info : ConstantInfo) := .mkSimple s!"Copy{{copy}}" ++ info.name
    let docs ← originals.filterMapM fun info => return (← findSimpleDocString? env info.name).map (renamed info, ·)
    let places := originals.map fun info => (renamed info, (default : DeclarationRanges))
    let entries {{α}} (table : Array (Name × α)) : Array EnvExtensionEntry :=
      unsafe unsafeCast (table.qsort (·.1.quickLt ·.1))
    IO.FS.writeFile (modToFilePath "." module "lean") ""
    saveModuleData (modToFilePath ".lake/build/lib/lean" module "olean") module {{
      isModule := false, imports := env.header.imports, extraConstNames := #[], constNames := originals.map renamed
      constants := originals.map fun info => .axiomInfo ⟨{{ info.toConstantVal with name := renamed info }}, false⟩
      entries := #[(docStringExt.name, entries docs), (declRangeExt.name, entries places)] }}
"""


def _count(bench):
    with closing(sqlite3.connect(bench.workspace.library_index)) as index:
        return index.execute("SELECT count(*) FROM declaration WHERE NOT is_generated").fetchone()[0]


def _pad(bench, count):
    """Writes the compiled modules directly, since declaring so many theorems would take minutes."""
    for folder in ("Padding", ".lake/build/lib/lean/Padding"):
        (bench.root / folder).mkdir(parents=True)
    bench.write("Pad.lean", f"import Lean\n{_PADDING.format(count=count)}")
    bench.lake("env", "lean", "Pad.lean")


def _rows(work, times):
    yield Row(f"{work}: median", statistics.median(times), "A tenth of a second", _TENTH_MS)
    yield Row(f"{work}: slowest", max(times), "A tenth of a second", _TENTH_MS)


def _misspelt(http, name):
    try:
        http.lookup(name[:-1] + "q")
    except NotFound as error:
        assert name in str(error), error


def _queries(bench, http, size):
    """A first search prints its types, and a later one finds them stored."""

    def search(words):
        found = http.search(words, library=True).declarations
        assert all(each.type for each in found), found

    for kind, queries in _SEARCHES.items():
        yield from _rows(f"{size}: search by {kind}, first time", [milliseconds(search, each) for each in queries])
    everything = [each for queries in _SEARCHES.values() for each in queries]
    yield from _rows(f"{size}: any search again", [milliseconds(search, each) for each in everything])
    yield from _rows(f"{size}: lookup", [milliseconds(http.lookup, name) for name in _NAMES])
    yield from _rows(f"{size}: lookup of a misspelt name", [milliseconds(_misspelt, http, name) for name in _NAMES])
    searching = statistics.median(milliseconds(bench.cli, "search", "--library", each) for each in everything[::4])
    plain = statistics.median(milliseconds(bench.cli, "search", each) for each in everything[::4])
    yield Row(f"{size}: `search --library` through the CLI", searching, "`search`", plain)


def _measure(bench):
    with bench.served() as http:
        bench.client.doctor()  # which starts Lean
        indexing = milliseconds(partial(http.search, "rfl", library=True))
        size = f"{_count(bench):,} declarations"
        bench.write("Import.lean", "")
        importing = milliseconds(bench.lake, "env", "lean", "Import.lean")
        yield Row(f"{size}: the first search, which indexes", indexing, "`lean` on `--imports`", importing)
        yield from _queries(bench, http, size)
    with bench.served() as http:
        restarted = milliseconds(partial(http.search, "trans", library=True))
        yield Row(f"{size}: the first search after a restart", restarted, "Indexing", indexing)


def library(options):
    with scratch(options) as bench:
        yield from _measure(bench)
        if (missing := options.size(MATHLIB_SIZE) - _count(bench)) > 0:
            _pad(bench, missing)
            for file in bench.workspace.state.glob(f"{bench.workspace.library_index.name}*"):
                file.unlink()
            yield from _measure(bench)
