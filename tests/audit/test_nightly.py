import subprocess

import pytest

from tests.support import REPOSITORY
from tests.tools import programs_of


@pytest.mark.parametrize("workflow", ["examples/nightly/audit.yml", ".github/workflows/toolchains.yml"])
def test_the_workflow_passes_actionlint(workflow):
    command = [programs_of("actionlint") / "actionlint", REPOSITORY / workflow]
    done = subprocess.run(command, capture_output=True, text=True)
    assert (done.returncode, done.stdout) == (0, "")
