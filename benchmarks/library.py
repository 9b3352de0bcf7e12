"""Indexing and searching the library that `--workspace` names, as it is and padded to Mathlib's size.

The padding is real modules, with copies of the theorems that `--imports` brings.
"""

import sqlite3
import statistics
from contextlib import closing
from functools import partial

from benchmarks.harness import Row, milliseconds, scratch
from lemmata.errors import NotFound
from lemmata.lean.lakefile import lakefile_of

MATHLIB_SIZE = 400_000
_TARGET_MS = 100
_PER_MODULE = 25_000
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
  let theorems := env.constants.fold (init := #[]) fun found name info =>
    if info.isTheorem && !name.isInternalDetail then found.push info else found
  for number in [{start}:{stop}] do
    let info := theorems[number % theorems.size]!
    let name := (Name.mkSimple s!"Copy{{number / theorems.size}}") ++ info.name
    withOptions (debug.skipKernelTC.set · true) do
      addDecl (.axiomDecl {{ info.toConstantVal with name, isUnsafe := false }})
    addDeclarationRanges name default
    (← findSimpleDocString? env info.name).forM (addDocStringCore name)
"""


def _count(bench):
    with closing(sqlite3.connect(bench.workspace.library_index)) as index:
        return index.execute("SELECT count(*) FROM declaration WHERE NOT is_generated").fetchone()[0]


def _add_padding_library(bench):
    lakefile = lakefile_of(bench.root)
    in_toml = '\n[[lean_lib]]\nname = "Padding"\nglobs = ["Padding.+"]\n'
    in_lean = "\nlean_lib Padding where globs := #[.submodules `Padding]\n"
    lakefile.write_text(lakefile.read_text() + (in_toml if lakefile.suffix == ".toml" else in_lean))


def _pad(bench, missing):
    for start in range(0, missing, _PER_MODULE):
        text = _PADDING.format(start=start, stop=min(start + _PER_MODULE, missing))
        bench.write(f"Padding/P{start}.lean", f"import Lean\n{text}")
    bench.lake("build", "Padding")


def _rows(work, times):
    yield Row(f"{work}: median", statistics.median(times), "The target", _TARGET_MS)
    yield Row(f"{work}: slowest", max(times), "The target", _TARGET_MS)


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
        _add_padding_library(bench)
        yield from _measure(bench)
        if (missing := options.size(MATHLIB_SIZE) - _count(bench)) > 0:
            _pad(bench, missing)
            for file in bench.workspace.state.glob(f"{bench.workspace.library_index.name}*"):
                file.unlink()
            yield from _measure(bench)
