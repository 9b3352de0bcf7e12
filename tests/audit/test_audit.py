import hashlib
import json
import shutil
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from pathlib import Path

import psutil
import pytest

from lemmata.errors import BadInput
from lemmata.lean.startup import start_machinery
from lemmata.service.audit import cache
from lemmata.service.audit.builder import Builder
from lemmata.service.audit.checkout import Checkout
from lemmata.service.audit.kernels import bundled_kernels, named_kernels
from lemmata.settings import KERNELS, Settings
from tests.audit import ndjson_checker
from tests.audit.conftest import culprits, proof_of, state_of, swap_proof
from tests.support import ENGINES, LEMMATA, Gate, commit_all, eventually, git

SKIPS_THE_KERNEL = """import Lean.Elab.Command
open Lean
set_option debug.skipKernelTC true in
#eval addDecl <| .thmDecl {
  name := `solution, levelParams := [], type := mkConst ``False, value := mkConst ``True.intro }
"""
# It has each kind of declaration and of term.
OF_ALL_KINDS = """\
mutual
inductive Tree | node (label : String) (children : List Forest)
inductive Forest | one (tree : Tree)
end
opaque hidden : Nat := 7
def Tree.label : Tree → String | .node label _ => label
theorem solution.{v} {α : Sort v} (a : α) : a = a :=
  let _tree := (Tree.node "a \\"leaf\\"" []).label
  have _pair := (hidden, Quot.mk Eq 1000000000000000000000000000000000000000000000000000000000007).1
  rfl
"""
both_engines = pytest.mark.parametrize("engine", ENGINES)


class AuditGate(Gate):
    def __init__(self, space):
        super().__init__(space)
        self._state = state_of(space)


def is_at_work(process):
    with suppress(psutil.NoSuchProcess):
        return process.status() != psutil.STATUS_ZOMBIE
    return False


def test_the_certificate_names_all_that_the_proof_rests_on(audited):
    certificate = audited.certificate
    assert certificate["verified"] and not certificate["cache_used"]
    assert certificate["statement"] == "(↑half : Nat) = (1 : Nat) ∧ (2 : Nat) + (2 : Nat) = (4 : Nat)"
    assert [(each["name"], each["path"]) for each in certificate["definitions"]] == [
        ("half", "Definitions/Def_Half.lean")
    ]
    assert "Def_Half».half" in certificate["kernel_statement"]
    assert certificate["axioms"] == ["Quot.sound", "propext"]
    assert certificate["toolchain"] == (audited.root / "lean-toolchain").read_text().strip()
    assert certificate["library_imports"] == ["Init", "Base"]
    assert len(certificate["files"]) == 9
    for file in certificate["files"]:
        assert file["sha256"] == hashlib.sha256((audited.root / file["path"]).read_bytes()).hexdigest()
    assert set(certificate["timings_ms"]) == {"files", "build", "link", "total"}
    assert [(run["name"], run["outcome"]) for run in certificate["kernels"]] == [("lean", "agreed")]
    assert json.loads((audited.root / ".lemmata/certificate.json").read_text()) == audited.warm_certificate
    assert {audited.client.theorem(name).state for name in ("top", "left", "right", "bound")} == {"verified"}


def test_a_warm_audit_says_so_and_finds_the_same_and_takes_from_lake_only_the_goals_files(audited):
    lake, warm = audited.certificate, audited.warm_certificate
    assert (lake["engine"], warm["engine"], warm["proofs_built"]) == ("lake", "warm", 4)
    differing = {"engine", "cache_used", "started_at", "timings_ms"}
    assert {key for key in lake if lake[key] != warm[key]} == differing
    by_hash = {file["sha256"][:16]: file["path"] for file in warm["files"]}
    assert {by_hash[entry.name[:16]] for entry in state_of(audited).glob("compiled/*-warm")} == {
        "Theorems/Thm_left.lean",
        "Theorems/Thm_right.lean",
    }


def test_a_second_audit_builds_only_what_changed(clone):
    swap_proof(clone, "bound", "theorem solution : 1 < 2 := Nat.lt_succ_self 1\n")
    certificate = clone.json("audit", "top")
    assert (certificate["proofs_built"], certificate["proofs_cached"], certificate["cache_used"]) == (1, 3, True)
    assert certificate["verified"] and certificate["axioms"] == []
    assert not clone.workspace.database.exists()


def test_a_git_clone_of_a_snapshot_passes_after_an_interruption(audited, new_space):
    git(audited.root, "init", "--quiet")
    git(audited.root, "config", "user.name", "Test")
    git(audited.root, "config", "user.email", "test@example.invalid")
    assert audited.json("snapshot")["created"]
    space = new_space()
    git(audited.root, "clone", "--quiet", ".", str(space.root))
    space.configure(url="http://127.0.0.1:1", workers=1)
    with subprocess.Popen([LEMMATA, "audit", "left"], cwd=space.root, stderr=subprocess.DEVNULL) as first:
        eventually(lambda: list(state_of(space).glob("compiled/proofs/*.json")), seconds=300)
        helpers = psutil.Process(first.pid).children(recursive=True)
        first.send_signal(signal.SIGKILL)
    eventually(lambda: not any(map(is_at_work, helpers)))
    certificate = space.json("audit", "left")
    assert certificate["verified"] and certificate["proofs_cached"] >= 1
    assert not space.workspace.database.exists()


@both_engines
def test_an_edited_statement_and_an_edited_or_missing_proof_are_named(clone, engine):
    clone.write("Theorems/Thm_left.lean", "theorem left : True := sorry")
    (edited, edited_path), (missing, missing_path) = proof_of(clone, "left"), proof_of(clone, "right")
    edited.write_text(edited.read_text() + "-- an afterthought")
    missing.unlink()
    found = culprits(clone, "top", "--engine", engine)
    assert found == {"Theorems/Thm_left.lean": "edited", edited_path: "edited", missing_path: "missing"}


@both_engines
def test_cheats_are_named_though_the_lock_was_updated_to_match(clone, engine):
    # `top` is about `half`, which rests on `bound`.
    circular = "import Theorems.Thm_top\ntheorem solution : 1 < 2 := (fun _ => by omega) top\n"
    due = {
        swap_proof(clone, "left", SKIPS_THE_KERNEL): "kernel_refused",
        swap_proof(clone, "right", "axiom solution.{u} {α : Sort u} (a : α) : a = a"): "axiom",
        swap_proof(clone, "bound", circular): "uses_target",
    }
    assert culprits(clone, "top", "--engine", engine) == due


@both_engines
def test_a_statement_that_elaborates_differently_is_named(clone, engine):
    clone.write("Base.lean", 'abbrev two : Nat := 2\nnotation "ONE" => (0 : Nat)\n')
    assert culprits(clone, "top", "--engine", engine) == {"Theorems/Thm_bound.lean": "meaning_changed"}


@both_engines
def test_a_cycle_that_the_lock_hides_is_named(clone, engine):
    path = swap_proof(clone, "left", "import Theorems.Thm_top\ntheorem solution : half.val = 1 := top.1\n")
    assert culprits(clone, "top", "--engine", engine) == {"left": "open_leaf", path: "cycle"}


def cache_keys(space, path):
    checkout = Checkout(space.workspace)
    with closing(start_machinery(space.root, Settings(), state_of(space))) as machinery:
        return {engine: Builder(checkout, machinery, engine).prepare(checkout.lines[path])[1] for engine in ENGINES}


def test_a_poisoned_cache_counts_neither_with_fresh_nor_inside_the_checkout(clone):
    honest = hashlib.sha256(proof_of(clone, "right")[0].read_bytes()).hexdigest()[:16]
    path = swap_proof(clone, "right", "theorem solution.{v} {α : Sort v} (a : α) : a = a := sorry\n")
    for key in cache_keys(clone, path).values():
        for entry in state_of(clone).glob(f"compiled/proofs/{honest}-*"):
            shutil.copy(entry, entry.with_stem(key))
    assert clone.json("audit", "right")["cache_used"]
    shutil.copytree(state_of(clone), clone.root / ".lemmata/audit")
    assert culprits(clone, "right", "--fresh") == {path: "sorry"}
    assert culprits(clone, "right", "--engine", "warm") == {path: "sorry"}  # though the checkout still has the poison
    shutil.copytree(
        clone.root / ".lemmata/audit/compiled/proofs", state_of(clone) / "compiled/proofs", dirs_exist_ok=True
    )
    assert culprits(clone, "right", "--fresh", "--engine", "warm") == {path: "sorry"}


def test_compiled_files_that_came_with_a_clone_are_refused(clone):
    commit_all(clone.root)
    git(clone.root, "add", "--force", ".lake/build/lib/lean/Base.olean")
    assert "Git tracks .lake/build/lib/lean/Base.olean" in clone.json("audit", "top", code=2)["error"]


def test_each_checkout_has_its_own_cache_for_as_long_as_it_exists(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    stays, goes = tmp_path / "stays", tmp_path / "goes"
    for root in (stays, goes):
        root.mkdir()
        cache.take(root)
    goes.rmdir()
    assert set(cache.take(tmp_path).parent.iterdir()) == {cache.folder_of(stays), cache.folder_of(tmp_path)}


@both_engines
def test_a_library_that_changes_during_an_audit_stops_it_and_leaves_no_certificate(clone, engine):
    gate = AuditGate(clone)
    swap_proof(clone, "bound", f"import Base\n{gate.wait}theorem solution : 1 < 2 := by decide\n")
    clone.write(".lemmata/certificate.json", '{"verified": true}')
    with ThreadPoolExecutor(1) as thread:
        audit = thread.submit(clone.json, "audit", "bound", "--engine", engine, code=3)
        gate.await_arrival()
        clone.write("Base.lean", (clone.root / "Base.lean").read_text() + "-- pulled meanwhile\n")
        gate.open()
        assert "changed during the audit" in audit.result()["error"]
    assert not (clone.root / ".lemmata/certificate.json").exists()


def test_bad_input_is_refused_before_anything_is_built(clone):
    assert "no theorem `nowhere`" in clone.json("audit", "nowhere", code=2)["error"]
    assert "folder that exists" in clone.json("audit", "--ndjson", "no/such/folder", code=2)["error"]
    clone.write("kernel", "#!/bin/sh\n").chmod(0o755)
    assert "names `./kernel`" in clone.json("audit", code=2, env={KERNELS: "./kernel"})["error"]


def test_nothing_is_released_over_a_folder_or_for_a_failed_audit(clone, tmp_path):
    (tmp_path / "notes.txt").write_text("mine")
    assert "not empty" in clone.json("release", "top", tmp_path, code=2)["error"]
    clone.write("Theorems/Thm_left.lean", "theorem left : True := sorry")
    assert not clone.json("release", "top", tmp_path / "out", code=1)["verified"]
    assert [path.name for path in tmp_path.iterdir()] == ["notes.txt"]


def stand_in(folder, name, script):
    """Returns the command of a stand-in kernel. The script gets the export as $1."""
    (folder / name).write_text(f"#!/bin/bash\n{script}\n")
    (folder / name).chmod(0o755)
    return str(folder / name)


def until_the_proof(script):
    """Returns a script that passes the good export, and refuses the bad one with a code of its own."""
    return f"case $1 in */good) exit 0;; */bad) exit 101;; esac\n{script}"


def test_other_kernels_get_the_whole_proof_in_the_sandbox_and_count_only_if_they_can_refuse(clone, tmp_path):
    swap_proof(clone, "right", OF_ALL_KINDS)
    python = 'exec "$1" -I -S "${@:3}"'
    commands = [
        f"{stand_in(tmp_path, 'checker', python)} {Path(sys.executable).resolve()} {sys.base_prefix} "
        f"{ndjson_checker.__file__}",
        stand_in(tmp_path, "lenient", "exit 0"),
        stand_in(tmp_path, "shy", "case $1 in */bad) exit 2;; esac"),
        stand_in(tmp_path, "curious", f"cat {clone.root}/lemmata.lock"),
        stand_in(tmp_path, "frail", until_the_proof("echo oops; exit 139")),
    ]
    certificate = clone.json(
        "audit", "top", "--engine", "warm", "--ndjson", tmp_path / "proof", env={KERNELS: ":".join(commands)}
    )
    runs = {run["name"]: run for run in certificate["kernels"]}
    assert certificate["verified"]
    assert {name: run["outcome"] for name, run in runs.items()} == {
        "lean": "agreed",
        "checker": "agreed",
        "lenient": "unusable",
        "shy": "unusable",
        "curious": "unusable",
        "frail": "crashed",
    }
    assert "Permission denied" in runs["curious"]["message"] and runs["frail"]["message"].endswith("fault.\noops")
    export = ndjson_checker.read(tmp_path / "proof")
    assert export.kinds >= set(ndjson_checker.FIELDS) - {"max", "num"}
    assert {name for name, kind in export.declared.items() if kind == "axiom"} >= set(certificate["axioms"])
    for name in ("top", "left", "right", "bound"):
        assert export.declared[f"_lemmata.Theorems.Thm_{name}.{name}"] == "thm"
    assert "sorryAx" not in export.declared
    assert str(10**60 + 7) in {line.get("natVal") for line in export.tables[ndjson_checker.EXPR]}


@both_engines
def test_a_refusal_by_another_kernel_fails_the_audit_however_long_it_is(clone, tmp_path, engine):
    refusal = f"head -c {(Settings().output_mb + 1) * 2**20} /dev/zero; exit 101"
    script = f"export=$(grep -o '/[^\"]*' $1); set -- $export\n{until_the_proof(refusal)}"
    nanoda = stand_in(tmp_path, "nanoda_bin", script)  # it is given a file of settings, which names the export
    assert culprits(clone, "right", "--engine", engine, env={KERNELS: nanoda}) == {"nanoda": "second_kernel"}


def test_the_kernels_that_a_toolchain_bundles_are_found_and_leans_own_is_never_a_second(tmp_path, monkeypatch):
    (tmp_path / "bin").mkdir()
    for name in ("lean", "leanchecker", "leanchecker-paranoid", "lean4lean", "nanoda_bin"):
        (tmp_path / "bin" / name).touch(0o755)
    found = [(kernel.name, kernel.arguments) for kernel in bundled_kernels(tmp_path)]
    assert found == [("nanoda", ()), ("lean4lean", ("--import",))]
    monkeypatch.setenv(KERNELS, str(tmp_path / "bin/leanchecker-paranoid"))
    with pytest.raises(BadInput, match="Lean's own kernel"):
        named_kernels()
