from concurrent.futures import ThreadPoolExecutor

import pytest

from lemmata.errors import BadInput, Forbidden, NotFound, Refused

pytestmark = pytest.mark.both_databases


def state(space, names):
    space.state(**dict.fromkeys(names.split(), "True"))


def sketch(space, parent, *children):
    sent = space.prove(
        parent, "(fun _ => " * len(children) + "trivial" + "".join(f") {c}" for c in children), *children
    )
    assert sent.status == "SKETCH_ACCEPTED", sent.error_message
    return sent


def peek(space, root):
    return space.client.next(root, claim=False)


def test_without_a_mission_any_leaf_will_do(shared):
    assert shared.json("next", code=1)["outcome"] == "done"
    state(shared, "w_top w_leaf")
    sketch(shared, "w_top", "w_leaf")
    picked = shared.json("next")
    assert (picked["theorem_name"], picked["closability"], picked["needed"]) == ("w_leaf", 1, True)
    assert shared.json("next", code=1)["outcome"] == "busy"


def test_closability_informs_the_order_and_does_not_control_it(shared):
    """`root` needs `must` and `mid`. `mid` has two routes, so it needs neither `left` nor `right`."""
    state(shared, "root must mid left right")
    sketch(shared, "root", "must", "mid")
    sketch(shared, "mid", "left")
    sketch(shared, "mid", "right")
    assert [leaf.theorem_name for leaf in shared.client.leaves("root").open_leaves] == ["left", "right", "must"]
    picked = peek(shared, "root")
    assert (picked.theorem_name, picked.closability, picked.needed, picked.claim) == ("must", 0, True, None)
    assert picked.why == "Every route to `root` needs it. Nobody has failed at it."

    assert shared.prove("must", "rfl").status == "CE"
    picked = peek(shared, "root")
    assert (picked.theorem_name, picked.needed) == ("left", False)
    assert "closes 1 more theorem. There is a route to `root` without it." in picked.why

    shared.json("flag", "left", "It is not what the paper says")
    assert peek(shared, "root").theorem_name == "right"
    shared.json("confirm", "left")
    assert [a["decision"] for a in shared.json("show", "left")["audits"]] == ["flag", "confirm"]
    assert "Flagged by owner (answered): It is not" in shared.cli("show", "left").stdout
    order = [shared.client.next("root") for _ in range(4)]
    assert [(found.theorem_name, found.defeats) for found in order] == [
        ("left", 0),
        ("right", 0),
        ("must", 1),
        (None, 0),
    ]


def test_a_leaf_on_both_routes_is_needed(shared):
    state(shared, "d_root d_one d_both d_via")
    sketch(shared, "d_root", "d_one", "d_both")
    sketch(shared, "d_root", "d_via")
    sketch(shared, "d_via", "d_both")
    picks = [shared.client.next("d_root") for _ in range(2)]
    assert [(found.theorem_name, found.needed) for found in picks] == [("d_both", True), ("d_one", False)]


def test_a_flagged_leaf_is_not_handed_out(shared):
    client = shared.client
    state(shared, "f_top f_bad f_good")
    sketch(shared, "f_top", "f_bad", "f_good")
    client.review("f_bad", "flag", "This is false")
    assert client.next("f_top").theorem_name == "f_good"
    assert client.next("f_top", skip_flagged=True).outcome == "busy"
    shared.prove("f_good", "trivial")
    left = shared.json("next", "f_top", code=1)
    assert (left["outcome"], left["flagged"]) == ("busy", ["f_bad"]) and "flagged" in left["why"]
    assert client.next("f_bad").outcome == "busy" and peek(shared, None).theorem_name != "f_bad"
    assert client.next("f_top", skip_flagged=True).outcome == "done"
    with ThreadPoolExecutor() as pool:
        waiting = pool.submit(client.next, "f_top", wait=120)
        client.review("f_bad", "confirm")
        assert waiting.result().theorem_name == "f_bad"


def test_skipped_leaves_are_left_for_others(shared):
    client = shared.client
    state(shared, "k_top k_one k_two")
    sketch(shared, "k_top", "k_one", "k_two")
    one, two = (client.theorem(name).theorem_id for name in ("k_one", "k_two"))
    assert client.next("k_top", claim=False, skip=[one]).theorem_id == two
    assert client.next("k_top", claim=False, skip=[two, "no-such-id"]).theorem_id == one
    assert client.next("k_top", skip=[one, two]).outcome == "done"
    assert client.next("k_top").outcome == "picked"
    assert client.next("k_top", skip=[one, two]).outcome == "busy"  # its holder may bring new leaves


def test_claims_are_renewed_released_and_expire(shared):
    state(shared, "held")
    client = shared.client
    first = client.next("held", agent="a").claim
    renewed = shared.json("claim", "held", "--seconds", "9000", env={"LEMMATA_AGENT": "a"})
    [listed] = [claim for claim in client.claims().claims if claim.theorem_name == "held"]
    assert listed.claimed_at == first.claimed_at and listed.expires_at > first.expires_at and renewed["agent"] == "a"
    assert "owner (a)" in shared.cli("claims").stdout
    with pytest.raises(Refused, match=r"owner \(a\)"):
        client.claim("held", agent="b")
    with pytest.raises(Forbidden):
        client.unclaim("held", agent="b")
    assert shared.json("unclaim", "held", "--agent", "a")["total"] == 1
    assert client.next("held", agent="b", seconds=1).defeats == 1
    assert client.next("held", agent="c", wait=120).defeats == 2
    assert client.unclaim("held", force=True).claims[0].agent == "c"

    client.claim("held", agent="d")
    assert shared.prove("held", "trivial").status == "ACCEPTED"  # a claim stops nobody
    assert client.unclaim("held", agent="d").total == 0
    assert client.next("held").why == "`held` is Proved."
    with pytest.raises(Refused, match="Proved"):
        client.claim("held")


def test_a_claim_ends_with_a_live_sketch_and_not_with_a_circular_one(shared):
    state(shared, "c_top c_below")
    shared.client.claim("c_top")
    sketch(shared, "c_top", "c_below")
    assert shared.client.brief("c_top").claim is None
    assert shared.client.next("c_top").theorem_name == "c_below"
    sketch(shared, "c_below", "c_top")
    assert shared.client.next("c_top").outcome == "busy"


def test_a_theorem_whose_sketches_all_wait_for_deprecated_statements_is_handed_out(shared):
    state(shared, "s_top s_mid s_bad s_other")
    sketch(shared, "s_top", "s_mid")
    sketch(shared, "s_mid", "s_bad")
    shared.client.deprecate("s_bad")
    picked = shared.client.next("s_top")
    assert picked.theorem_name == "s_mid" and "another sketch" in picked.why
    assert peek(shared, "s_top").outcome == "busy"
    shared.client.deprecate("s_mid")
    assert peek(shared, "s_top").theorem_name == "s_top"
    sketch(shared, "s_top", "s_other")
    assert shared.client.next("s_top").theorem_name == "s_other"
    assert peek(shared, "s_top").outcome == "busy"


def test_missions_follow_their_statements(shared):
    client = shared.client
    shared.state(goal="∀ n : Nat, n < n", aside="True", spare="True")
    made = shared.json("mission", "create", "The goal", "goal", "--description", "[bold]Hard")
    shared.json("mission", "create", "The  goal", "aside", code=1)
    step = shared.json("milestone", "add", "The goal", "First", "--theorem", "goal")
    client.add_milestone(made["id"], "Second", theorem="spare")
    assert shared.json("next")["theorem_name"] == "goal"
    with pytest.raises(Refused, match="The goal"):
        client.withdraw("goal")
    client.claim("spare")
    client.withdraw("spare")
    assert "spare" not in [claim.theorem_name for claim in client.claims().claims]

    old = made["main_theorem"]["theorem_id"]
    new = client.restate("goal", "theorem goal : ∀ n : Nat, n ≤ n := sorry").versions[0].theorem_id
    shown = shared.json("mission", "show", "The goal")
    assert (shown["main_theorem"]["theorem_id"], shown["open_leaves"]) == (new, 1)
    assert [milestone["theorem_id"] for milestone in shown["milestones"]] == [new, None]
    assert peek(shared, "The goal").theorem_id == peek(shared, old).theorem_id == peek(shared, None).theorem_id == new
    assert old not in [claim.theorem_id for claim in client.claims().claims]
    with pytest.raises(Refused, match="replaced"):
        client.claim(old)

    client.deprecate("goal")
    assert "deprecated" in peek(shared, "goal").why and peek(shared, None).theorem_name not in ("goal", None)
    client.deprecate("goal", False)
    shared.prove("goal", "Nat.le_refl")
    assert shared.json("milestone", "edit", step["id"], "--title", "Done")["completed"]
    assert "[bold]Hard" in shared.cli("mission", "show", "The goal").stdout
    assert "Proved" in shared.cli("mission", "list").stdout
    shared.json("milestone", "delete", step["id"])
    assert [m["title"] for m in shared.json("milestone", "list", "The goal")["milestones"]] == ["Second"]
    assert shared.json("mission", "edit", "The goal", "--name", "Another", "--theorem", "aside")["open_leaves"] == 1
    shared.json("mission", "delete", "Another")
    with pytest.raises(NotFound):
        client.mission(made["id"])
    with pytest.raises(BadInput, match="blank"):
        client.create_mission(" ", "aside")
