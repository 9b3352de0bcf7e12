"""The two engines must say the same of every file. ENGINE_TEST_SEEDS=50 makes the search longer."""

import itertools
import os
import random

import pytest

from lemmata.lean import toolchain
from tests.engines.generate import ALWAYS, generate, header, module_header

FILES = 4


def outcome(space, theorem, text, engine):
    verdict = space.client.check(theorem, text, engine=engine, full=True)
    assert verdict.engine == engine
    return verdict.status, verdict.children, [(m.severity, m.line, m.column, m.text) for m in verdict.messages]


def agreed(space, theorem, text):
    warm = outcome(space, theorem, text, "warm")
    assert warm == outcome(space, theorem, text, "lake"), text
    return warm


@pytest.mark.parametrize("seed", range(int(os.environ.get("ENGINE_TEST_SEEDS", "1"))))
def test_the_engines_agree_and_what_they_accept_builds_with_plain_lake(space, seed):
    chance = random.Random(seed)
    made = generate(chance, itertools.count(1))
    library = '\n[[lean_lib]]\nname = "Lib"\nglobs = ["Lib.+"]\n'
    space.write("lakefile.toml", (space.root / "lakefile.toml").read_text() + library)
    for path, text in made.files.items():
        space.write(path, text)
    space.state(**{f"goal{n}": "True" for n in range(FILES)})

    for n in range(FILES):
        imports = "import Lib.Shared\n" + header(chance, made.modules, 5)
        if n % 2:
            imports = module_header(chance, made.for_modules)
        probes = [*ALWAYS, *chance.sample(made.probes, 40), "theorem solution : True := trivial"]
        # `section` ends the probe before it, even after a syntax error.
        _, _, messages = agreed(space, f"goal{n}", imports + "".join(f"section S {probe} end S\n" for probe in probes))
        failed = {line - imports.count("\n") - 1 for severity, line, _, _ in messages if severity == "error"}
        assert 0 < len(failed) < len(probes) - 3
        sound = imports + "".join(f"{probe}\n" for place, probe in enumerate(probes) if place not in failed)
        assert agreed(space, f"goal{n}", sound)[0] == "ACCEPTED", sound
        space.write(f"Solutions/Sol_goal{n}.lean", sound)
    toolchain.obtain(toolchain.pinned_version(space.root)).lake(space.root, "build", "Solutions")
