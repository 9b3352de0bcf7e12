"""Each file in `cases/` opens with its target and the verdict due. A new test is a new file there.

A file that is rejected also gives the `reason`, and on `says` lines some words of the message, which show that it got
as far as its trap. A file that is accepted gives its `children`, if it has any.
"""

import re
from pathlib import Path

import pytest

from tests.support import with_mathlib

HERE = Path(__file__).parent
# These use a name that Mathlib declares, or count on a module not being imported.
WITHOUT_MATHLIB = {
    "accept_mutual_and_nested_inductives",
    "accept_own_inductive",
    "accept_universes_through_definitions",
    "ce_library_not_imported",
    "failed_projection_of_another_structure",
    "wa_opaque_constant_redefined",
    "wa_opaque_constant_stays_opaque",
}


@pytest.fixture(scope="module")
def seeded(new_shared_space):
    space = new_shared_space().init()
    space.copy(HERE, "Definitions", "Theorems")
    assert space.sync().refused == []
    return space


@pytest.mark.parametrize("case", sorted(HERE.glob("cases/*.lean")), ids=lambda path: path.stem)
@pytest.mark.parametrize("engine", ["warm", "lake"])
def test_case(seeded, case, engine):
    content = case.read_bytes() if case.stem in WITHOUT_MATHLIB else with_mathlib(case.read_bytes())
    due = dict(re.findall(r"^-- (target|expect|reason|children|proof_type):[ ]*(.*)$", content.decode(), re.M))
    verdict = seeded.client.check(due["target"], content, due.get("proof_type", "prove"), engine=engine)
    assert verdict.status == due["expect"], verdict.error_message
    assert sorted(verdict.children) == sorted(due.get("children", "").split())
    if "ACCEPTED" in due["expect"]:
        assert (verdict.reason, verdict.error_message) == ("", "")
    else:
        assert verdict.reason == due["reason"], verdict.error_message
        phrases = re.findall(r"^-- says: (.+)$", content.decode(), re.M)
        assert phrases, "The case needs a `says` line."
        for phrase in phrases:
            assert phrase in " ".join(verdict.error_message.split())
