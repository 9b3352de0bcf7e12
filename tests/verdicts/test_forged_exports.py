"""A file's own code can replace what the engine hands to the judge. These exports are written byte by byte."""

import random
from contextlib import closing
from dataclasses import replace

import pytest

from lemmata.lean.elaboration import Trace
from lemmata.lean.judge import Acceptance, Judge
from lemmata.lean.verdict import Rejection
from lemmata.service.core.project import Project
from lemmata.settings import Settings


def field(value):
    if isinstance(value, str):
        return field(len(value.encode())) + value.encode()
    return bytes([value]) if value < 128 else bytes([value % 128 + 128]) + field(value >> 7)


def record(tag, *fields):
    return tag.encode() + b"".join(map(field, fields))


# Export/Format.lean has the format. Every export below opens with these names, references and expressions.
TRUE, INTRO, FALSE, SOLUTION = range(4)
OPENING = b"lemmata export 1\n" + b"".join(
    [
        *(record(".", 0, "True"), record(".", 1, "intro"), record(".", 0, "False"), record(".", 0, "solution")),
        *(record("L", 1), record("L", 2), record("L", 3), record("O", 4)),
        *(record("c", reference, 0) for reference in range(4)),
    ]
)
NEW_NAME, NEW_REFERENCE, NEW_EXPRESSION = 5, 4, 4


def proves(type, value, *records):
    return OPENING + b"".join(records) + record("T", 4, 0, type, value, 0) + record("S", SOLUTION)


def constant(name, tag, *module):
    return record(".", 0, name) + record(tag, *module, NEW_NAME) + record("c", NEW_REFERENCE, 0)


HONEST = proves(TRUE, INTRO)
FORGED = {
    "empty": (b"", "bad_export"),
    "other_version": (HONEST.replace(b"export 1", b"export 2"), "bad_export"),
    "unknown_record": (HONEST + b"?", "bad_export"),
    "index_out_of_range": (proves(FALSE, 99), "bad_export"),
    "endless_number": (OPENING + b"v" + b"\xff" * 64, "bad_export"),
    "string_past_the_end": (OPENING + b"t\xff\xff\xff\xff\x0f", "bad_export"),
    "string_not_utf8": (OPENING + b"t\x01\xff", "bad_export"),
    "negative_literal": (OPENING + record("n", "-1"), "bad_export"),
    "empty_literal": (OPENING + record("n", ""), "bad_export"),
    "padded_literal": (OPENING + record("n", "07"), "bad_export"),
    "literal_with_a_separator": (OPENING + record("n", "1_0"), "bad_export"),
    "literal_in_other_digits": (OPENING + record("n", "1\N{ARABIC-INDIC DIGIT THREE}"), "bad_export"),
    "padded_number": (OPENING + b"v\x80\0", "bad_export"),
    "unknown_kind_of_binder": (OPENING + record("l", 0, 4, TRUE, TRUE), "bad_export"),
    "not_in_the_library": (proves(FALSE, NEW_EXPRESSION, constant("absent", "L")), "bad_export"),
    "held_by_the_judge_for_another_file": (proves(TRUE, INTRO, constant("ofOthers", "L")), "bad_export"),
    "module_not_imported": (proves(FALSE, NEW_EXPRESSION, constant("lie", "M", "Theorems.Thm_lie")), "bad_export"),
    "module_not_registered": (OPENING + record("M", "Theorems.Thm_absent", 1), "bad_export"),
    "ill_typed": (proves(FALSE, INTRO), "kernel_refused"),
    "proves_itself": (proves(FALSE, SOLUTION), "kernel_refused"),
    "loose_variable": (proves(FALSE, NEW_EXPRESSION, record("v", 0)), "kernel_refused"),
    "declared_twice": (HONEST + record("A", 4, 0, FALSE), "kernel_refused"),
    "own_propext": (
        proves(FALSE, NEW_EXPRESSION, constant("propext", "O"), record("A", NEW_NAME, 0, FALSE)),
        "axiom",
    ),
    "own_false": (
        proves(NEW_EXPRESSION, INTRO, constant("False", "O"), record("s", 0), record("D", NEW_NAME, 0, 5, TRUE, 0, 1)),
        "wrong_type",
    ),
    "solution_not_declared": (OPENING + record("S", SOLUTION), "no_solution"),
}


@pytest.fixture(scope="module")
def ruling(new_shared_space):
    """Gives the judge's reason to reject an export, or `accepted`."""
    space = new_shared_space()
    space.write("lakefile.toml", 'name = "forged"\n[[lean_lib]]\nname = "Others"\n')
    space.write("Others.lean", "def ofOthers := 1")
    space.init()
    space.state(truth="True", lie="False")
    space.stop()
    with closing(Project(space.workspace, Settings())) as project, project.lean.checker() as checker:
        shared = checker.machinery.judges.base_for(checker.machinery.library.slice(["Others"]))
        assert checker.machinery.judges.base_for(checker.machinery.library.slice([])) == shared

        def ask(theorem, export, **limits):
            target = f"Theorems.Thm_{theorem}"
            scope = checker.modules.scope((target,))
            stored, machinery = checker.modules.stored(scope, Trace()), checker.machinery
            judge = Judge(machinery, replace(machinery.limits, **limits), scope.library, stored, Trace().timings)
            request = {"module": "Solutions.Sol_forged", "imports": [], "target": target, "negations": [False]}
            try:
                judge.ask("judge_proof", Acceptance, export, request)
            except Rejection as rejection:
                return rejection.reason
            return "accepted"

        yield ask


def test_an_honest_export_proves_its_own_statement_only(ruling):
    assert (ruling("truth", HONEST), ruling("lie", HONEST)) == ("accepted", "wrong_type")


@pytest.mark.parametrize("name", FORGED)
def test_a_forged_export_is_rejected(ruling, name):
    export, reason = FORGED[name]
    assert ruling("lie", export) == reason


def test_names_that_share_a_long_prefix_take_memory_in_proportion_to_the_export(ruling):
    chain = b"".join(record(".", name - 1, "a") + record("O", name) for name in range(NEW_NAME, 20_000))
    assert ruling("truth", HONEST + chain, memory_mb=1024) == "accepted"


def test_no_part_of_an_export_is_taken_for_the_whole(ruling):
    assert {ruling("truth", HONEST[:size]) for size in range(len(HONEST))} == {"bad_export", "no_solution"}


def test_damaged_exports_neither_prove_a_lie_nor_crash_the_judge(ruling):
    chance, reasons = random.Random(0), set()
    for _ in range(300):
        export = bytearray(FORGED["own_false"][0])
        for _ in range(chance.randint(1, 3)):
            export[chance.randrange(len(OPENING) - 20, len(export))] = chance.choice(b"\0\1\2\3\4\5\x80ATDQISUjlpv")
        reasons.add(ruling("lie", bytes(export)))
    assert {"bad_export", "kernel_refused"} <= reasons
    assert reasons <= {"bad_export", "kernel_refused", "wrong_type", "no_solution", "axiom", "unsafe"}
