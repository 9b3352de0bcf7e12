"""The short storm. `make bench ARGS=faults` has the long one."""

import pytest

from tests.faults import storm


@pytest.mark.parametrize(("database", "kinds_of_fault"), [("sqlite", 3), ("postgresql", 5)])
def test_nothing_is_lost_or_misjudged(database, kinds_of_fault, tmp_path):
    summary = storm.run(database, rounds=1, seed=1, folder=tmp_path)
    assert len(summary["faults"]) == kinds_of_fault
    assert summary["verdicts"]["SOUND"] >= 10 and len(summary["verdicts"]) >= 3
    assert (summary["judges"] > 1) == (database == "postgresql")
