"""Follows docs/tutorial.md as a reader does: saves each `lean` and `toml` block, and runs each `console` block.

Its one `sh` block installs Lemmata, and is not run.
"""

import os
import re
import subprocess
from contextlib import ExitStack

from tests.docs.manual import TUTORIAL, tokens
from tests.support import LEMMATA, Space


def as_pattern(shown):
    """A line that is only `…` stands for any lines. Within a line, it stands for any part of that line."""
    return "".join(
        r"(?:.*\n)*?" if line == "…" else ".*".join(map(re.escape, line.split("…"))) + r" *\n"
        for line in shown.splitlines()
    )


class Reader:
    def __init__(self, folder, cleanup):
        self.folder, self._cleanup = folder, cleanup
        self.output = ""
        self._environment = os.environ | {"PATH": f"{LEMMATA.parent}:{os.environ['PATH']}", "LEMMATA_PROBES": "true"}

    def save(self, paragraph, content):
        named = re.search(r"Save\sthis\sas\s`([^`]+)`:$", paragraph)
        assert named, f"No file is named for:\n{content}"
        (self.folder / named[1]).write_text(content)

    def type(self, command, shown):
        if command.startswith("cd "):
            self.folder = (self.folder / command.removeprefix("cd ")).resolve()
            self._cleanup.callback(Space(self.folder).stop)
            return
        done = subprocess.run(
            command, shell=True, cwd=self.folder, env=self._environment, capture_output=True, text=True, timeout=900
        )
        report = f"$ {command}\n{done.stdout}{done.stderr}"
        assert re.fullmatch(as_pattern(shown), done.stdout), report
        assert done.returncode == (1 if shown.startswith("SORRY") else 0), report
        self.output += done.stdout


def test_it_leads_from_an_empty_folder_through_a_sketch_to_an_audited_theorem(tmp_path):
    with ExitStack() as cleanup:
        reader, paragraph = Reader(tmp_path, cleanup), ""
        for token in tokens(TUTORIAL):
            if token.type == "inline":
                paragraph = token.content
            elif token.info in ("lean", "toml"):
                reader.save(paragraph, token.content)
            elif token.info == "console":
                for step in re.split(r"(?m)^\$ ", token.content)[1:]:
                    reader.type(*step.split("\n", 1))
    assert "SKETCH_ACCEPTED euclid" in reader.output and "VERIFIED euclid" in reader.output
    assert "sorry" not in (tmp_path / "garden/Garden/Even.lean").read_text()
