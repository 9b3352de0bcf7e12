import re
import subprocess

import pytest

from tests.support import REPOSITORY
from tests.tools import programs_of


@pytest.mark.parametrize("workflow", ["examples/nightly/audit.yml", ".github/workflows/toolchains.yml"])
def test_the_workflow_passes_actionlint(workflow):
    command = [programs_of("actionlint") / "actionlint", REPOSITORY / workflow]
    done = subprocess.run(command, capture_output=True, text=True)
    assert (done.returncode, done.stdout) == (0, "")


def test_a_night_that_finds_no_baseline_fails_and_saves_none(tmp_path):
    workflow = (REPOSITORY / "examples/nightly/audit.yml").read_text()
    script = re.search(r"(?s)- name: Audit\n.*?run: \|\n(.*?)\n\n", workflow)[1]
    environment = {"HOME": str(tmp_path), "NEW_BASELINE": ""}
    done = subprocess.run(["bash", "-ec", script], cwd=tmp_path, env=environment, capture_output=True, text=True)
    assert done.returncode == 1 and done.stdout.startswith("::error::There is no baseline")
    assert list(tmp_path.iterdir()) == []
