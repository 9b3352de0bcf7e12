import subprocess

from tests.support import REPOSITORY
from tests.tools import programs_of


def test_the_workflow_passes_actionlint():
    command = [programs_of("actionlint") / "actionlint", REPOSITORY / "examples/nightly/audit.yml"]
    done = subprocess.run(command, capture_output=True, text=True)
    assert (done.returncode, done.stdout) == (0, "")
