"""Every submission is kept. The same bytes for the same question get the first answer, unless that was `ERROR`."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support import Gate, eventually

PROOF = "theorem solution : True := trivial\n"


@pytest.fixture(scope="module")
def space(new_shared_space):
    space = new_shared_space().init(output_mb=1)
    space.state(goal="True", twin="True", kept="True", wrong="False")
    return space


@pytest.mark.parametrize(
    ("text", "status"),
    [
        (PROOF, "ACCEPTED"),
        ("theorem solution : True := 0", "CE"),
        ("import", "CE"),
        ("theorem solution : True := sorry", "SORRY"),
        ("axiom solution : True", "FAILED"),
        ("import Theorems.Thm_never", "FAILED"),
        ("theorem solution : 1 = 1 := rfl", "WA"),
    ],
)
def test_the_same_bytes_get_the_first_submission_on_either_engine(space, text, status):
    first, again = space.client.submit("goal", text), space.client.submit("goal", text, engine="lake")
    assert (first.status, first.duplicate) == (status, False)
    assert (again.id, again.status, again.duplicate) == (first.id, status, True)


def test_other_bytes_another_target_or_another_proof_type_make_a_new_submission(space):
    text = f"-- distinct\n{PROOF}"
    questions = [("goal", text), ("goal", text + "\n"), ("twin", text), ("goal", text, "disprove")]
    answers = [space.client.submit(*question) for question in questions]
    assert len({answer.id for answer in answers}) == 4
    assert [answer.status for answer in answers] == ["ACCEPTED", "ACCEPTED", "ACCEPTED", "WA"]


def test_a_disproof_first_sent_as_a_proof_is_judged_again(space):
    text = "theorem solution : ¬False := id"
    assert [space.client.submit("wrong", text, claim).status for claim in ("prove", "disprove")] == ["WA", "ACCEPTED"]


def test_a_file_that_ended_in_error_is_judged_again(space):
    text = f"""#eval IO.println ("".pushn 'x' 2000000)\n{PROOF}"""
    first, again = space.client.submit("goal", text), space.client.submit("goal", text)
    assert (first.status, again.status, again.duplicate) == ("ERROR", "ERROR", False)
    assert first.reason == again.reason == "too_much_output"
    assert again.id != first.id


def test_a_file_is_judged_again_once_its_import_is_registered(space):
    text = "import Theorems.Thm_later\ntheorem solution : True := later\n"
    first = space.client.submit("goal", text)
    space.state(later="True")
    again = space.client.submit("goal", text)
    assert (first.reason, again.status, again.children) == ("unknown_import", "SKETCH_ACCEPTED", ["later"])
    assert space.client.submission(first.id).status == "FAILED"


def test_copies_sent_at_once_share_one_pending_submission(space):
    gate, client = Gate(space), space.client
    with ThreadPoolExecutor(6) as pool:
        sent = list(pool.map(lambda _: client.submit("goal", gate.wait + PROOF, wait=False), range(6)))
    gate.open()
    assert {(submission.id, submission.status) for submission in sent} == {(sent[0].id, "PENDING")}
    assert client.verdict(sent[0]).status == "ACCEPTED"


def test_rejections_are_kept_in_the_database_and_checks_are_not(space):
    rejected = [space.prove("kept", proof) for proof in ("0", "sorry")]
    assert space.client.check("kept", PROOF).status == "ACCEPTED"
    assert space.client.submissions_of("kept").submissions == rejected[::-1]
    assert space.client.theorem("kept").status == "Open"
    assert not (space.root / "Proofs/kept").exists()


def test_a_file_is_judged_again_under_other_compile_options(space):
    text = "theorem helper : n = n := rfl\n" + PROOF
    first = space.client.submit("goal", text)
    lakefile = space.root / "lakefile.toml"
    before, _, after = lakefile.read_text().rpartition("autoImplicit = false")
    lakefile.write_text(f"{before}autoImplicit = true{after}")
    assert (first.status, space.client.submit("goal", text).status) == ("CE", "ACCEPTED")


def test_sync_sends_an_accepted_solution_again_only_when_it_is_stale(space):
    space.state(settled="True", unlike="True ∨ False")
    proof = "theorem solution : True := trivial\n"
    space.write("Solutions/Sol_settled.lean", proof)
    assert [entry.submission.status for entry in space.sync().judged] == ["ACCEPTED"]
    space.write("Solutions/Sol_unlike.lean", proof)
    again = space.sync()
    assert [(entry.file, entry.submission.status) for entry in again.judged] == [("Solutions/Sol_unlike.lean", "WA")]
    assert again.unchanged == len(space.client.registered_files().files) + 1

    lakefile = (space.root / "lakefile.toml").read_text()
    space.write("lakefile.toml", lakefile.replace("autoImplicit = false", "autoImplicit = false, maxRecDepth = 600"))
    eventually(lambda: space.client.theorem("settled").status == "Open")
    assert "Solutions/Sol_settled.lean" in [entry.file for entry in space.sync().judged]
    assert space.client.theorem("settled").status == "Proved"


def test_a_disproof_with_the_negation_pushed_in_is_stored_once_with_its_derivation(space):
    space.state(small="∀ n : Nat, n < 5")
    text = "theorem solution : ∃ n : Nat, 5 ≤ n := ⟨5, by decide⟩\n"
    assert space.client.submit("small", text).status == "WA"
    first = space.client.submit("small", text, "disprove")
    assert (first.status, space.client.theorem("small").status) == ("ACCEPTED", "Disproved")
    (file,) = space.root.glob("Proofs/small/*")
    stored = file.read_text()
    assert stored == space.client.solution(first.id)
    assert "solution.lemmata_negation : ¬∀ (n : Nat), n < 5" in stored.removeprefix(text)
    for again in (space.client.submit("small", sent, "either") for sent in (text, stored)):
        assert (again.id, again.duplicate) == (first.id, True)
    assert space.client.status().drift == []

    space.client.restate("small", "theorem small : ∀ n : Nat, n < 5 ∧ n ≠ 9 := by sorry\n")
    assert space.client.theorem("small").status == "Disproved"
