import hashlib
import json
import shutil
import signal
import subprocess
from contextlib import closing, suppress

import psutil

from lemmata.lean.startup import start_machinery
from lemmata.service.audit import cache
from lemmata.service.audit.builder import Builder
from lemmata.service.audit.checkout import Checkout
from lemmata.settings import Settings
from tests.audit.conftest import state_of
from tests.store.records import execute
from tests.support import LEMMATA, commit_all, eventually, git


def culprits(space, *options, theorem="top"):
    certificate = space.json("audit", theorem, *options, code=1)
    assert not certificate["verified"] and not certificate["passed"]
    return {failure["culprit"]: failure["reason"] for failure in certificate["failures"]}


def proof_of(space, slug):
    (path,) = (space.root / "Proofs" / slug).iterdir()
    return path, str(path.relative_to(space.root))


def edit_lock(space, path, **changes):
    lines = [json.loads(line) for line in (space.root / "lemmata.lock").read_text().splitlines()]
    lines = [line | changes if line["path"] == path else line for line in lines]
    space.write("lemmata.lock", "".join(json.dumps(line) + "\n" for line in lines))


def swap_proof(space, slug, text, **changes):
    file, path = proof_of(space, slug)
    file.write_text(text)
    edit_lock(space, path, sha256=hashlib.sha256(text.encode()).hexdigest(), **changes)
    return path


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
    assert json.loads((audited.root / ".lemmata/certificate.json").read_text()) == certificate
    assert {audited.client.theorem(name).state for name in ("top", "left", "right", "bound")} == {"verified"}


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
    with subprocess.Popen([LEMMATA, "audit", "top"], cwd=space.root, stderr=subprocess.DEVNULL) as first:
        eventually(lambda: list(state_of(space).glob("compiled/proofs/*.json")), seconds=300)
        helpers = psutil.Process(first.pid).children(recursive=True)
        first.send_signal(signal.SIGKILL)
    eventually(lambda: not any(map(is_at_work, helpers)))
    certificate = space.json("audit", "top")
    assert certificate["verified"] and certificate["proofs_cached"] >= 1
    assert not space.workspace.database.exists()


def test_an_edited_statement_is_named(clone):
    clone.write("Theorems/Thm_left.lean", "theorem left : True := sorry")
    assert culprits(clone) == {"Theorems/Thm_left.lean": "edited"}


def test_an_edited_or_missing_proof_is_named(clone):
    (edited, edited_path), (missing, missing_path) = proof_of(clone, "left"), proof_of(clone, "right")
    edited.write_text(edited.read_text() + "-- an afterthought")
    missing.unlink()
    assert culprits(clone) == {edited_path: "edited", missing_path: "missing"}


def test_cheats_are_named_though_the_lock_was_updated_to_match(clone):
    skips_the_kernel = """import Lean
open Lean Elab Term
set_option debug.skipKernelTC true in
run_elab do
  let type ← instantiateMVars (← elabTermAndSynthesize (← `(1 < 2)) none)
  addDecl <| .thmDecl { name := `solution, levelParams := [], type, value := mkConst ``True.intro }
"""
    assert culprits_after(clone, bound=skips_the_kernel, right="axiom solution.{u} {α : Sort u} (a : α) : a = a") == [
        "kernel_refused",
        "axiom",
    ]


def culprits_after(space, **proofs):
    paths = [swap_proof(space, slug, text) for slug, text in proofs.items()]
    found = culprits(space)
    assert set(found) == set(paths)
    return [found[path] for path in paths]


def test_a_statement_that_elaborates_differently_is_named(clone):
    clone.write("Base.lean", 'abbrev two : Nat := 2\nnotation "ONE" => (0 : Nat)\n')
    assert culprits(clone) == {"Theorems/Thm_bound.lean": "meaning_changed"}


def test_a_cycle_that_the_lock_hides_is_named(clone):
    circular = "import Theorems.Thm_top\ntheorem solution : 1 < 2 := (fun _ => by omega) top\n"
    path = swap_proof(clone, "bound", circular)
    found = culprits(clone)
    assert found[path] == "uses_target"  # `top` is about `half`, which rests on `bound`
    circular = "import Theorems.Thm_top\ntheorem solution : half.val = 1 := top.1\n"
    swap_proof(clone, "bound", "theorem solution : 1 < 2 := by omega\n")
    path = swap_proof(clone, "left", circular)
    assert culprits(clone) == {"left": "open_leaf", path: "cycle"}


def test_a_poisoned_cache_counts_neither_with_fresh_nor_inside_the_checkout(clone):
    before = set(state_of(clone).glob("compiled/proofs/*"))
    path = swap_proof(clone, "bound", "theorem solution : 1 < 2 := by decide\n")
    clone.json("audit", "top")
    honest = set(state_of(clone).glob("compiled/proofs/*")) - before
    swap_proof(clone, "bound", "theorem solution : 1 < 2 := sorry\n")
    for entry in honest:
        shutil.copy(entry, entry.with_stem(cache_key(clone, path)))
    assert clone.json("audit", "top")["cache_used"]
    shutil.copytree(state_of(clone), clone.root / ".lemmata/audit")
    assert culprits(clone, "--fresh") == {path: "sorry"}
    assert culprits(clone) == {path: "sorry"}  # though the checkout still has the poison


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


def cache_key(space, path):
    checkout = Checkout(space.workspace)
    with closing(start_machinery(space.root, Settings(), state_of(space))) as machinery:
        return Builder(checkout, machinery).prepare(checkout.lines[path])[1]


def test_open_leaves_fail_an_audit_whatever_the_database_says_and_pass_a_partial_one(space):
    space.state(goal="True ∧ 1 = 1", done="True", todo="1 = 1", wrong="1 = 2")
    space.prove("goal", "⟨done, todo⟩", "done", "todo")
    space.prove("goal", "absurd wrong (by decide)", "wrong")
    space.prove("done", "trivial")
    space.prove("wrong", "by decide", claim="disprove")
    space.stop()
    execute(space, "UPDATE node SET status = 'Proved' WHERE status = 'Open'")
    assert space.client.theorem("goal").status == "Proved"
    assert culprits(space, theorem="goal") == {"todo": "open_leaf"}
    assert culprits(space, theorem="wrong") == {proof_of(space, "wrong")[1]: "disproved"}

    certificate = space.json("audit", "goal", "--partial")
    assert (certificate["passed"], certificate["verified"], certificate["open_leaves"]) == (True, False, ["todo"])
    assert certificate["proofs_built"] == 4
    states = {name: space.client.theorem(name).state for name in ("goal", "done", "wrong")}
    assert states == {"goal": "ready-for-verification", "done": "verified", "wrong": "verified"}

    path = swap_proof(space, "done", "theorem solution : 1 = 1 := rfl\n")
    assert culprits(space, "--partial", theorem="goal") == {path: "wrong_type"}
    space.prove("done", "True.intro")
    edit_lock(space, path, deprecated=True)
    space.stop()
    assert space.json("audit", "goal", "--partial")["passed"]


def test_a_library_that_changes_during_an_audit_stops_it_and_leaves_no_certificate(clone):
    # With no cache, the first export shows that the audit has read the library.
    shutil.rmtree(state_of(clone))
    clone.write(".lemmata/certificate.json", '{"verified": true}')
    command = [LEMMATA, "audit", "top", "--json"]
    with subprocess.Popen(command, cwd=clone.root, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as audit:
        eventually(
            lambda: (
                not (clone.root / ".lemmata/certificate.json").exists()
                and list(state_of(clone).glob("compiled/*/export"))
            )
        )
        clone.write("Base.lean", (clone.root / "Base.lean").read_text() + "-- pulled meanwhile\n")
        assert "changed during the audit" in json.load(audit.stdout)["error"]
    assert not (clone.root / ".lemmata/certificate.json").exists()


def test_an_unknown_theorem_is_bad_input(clone):
    assert "no theorem `nowhere`" in clone.json("audit", "nowhere", code=2)["error"]
