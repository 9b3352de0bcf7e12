"""Cutting an answer to 8 KB, for shapes of answer that are slow to get from Lean."""

import io
import random
from dataclasses import dataclass, replace

import msgspec
import pytest
from rich.console import Console

from lemmata import wire
from lemmata.cli import split_views, views
from lemmata.wire.truncation import GAP, MAX_BYTES, cut, shorten

BLANK = {"theorem_id": "id", "theorem_name": "goal", "proof_type": "prove"}
HYPOTHESES = "".join(f"h{number} : 𝒜 {number} ≤ 𝒜 ({number} + 1)\n" for number in range(3000))


def failed(*messages, **others):
    text = f"Lean reports an error.\n{wire.listing(messages[:5])}"
    return wire.Check(**BLANK, status="CE", reason="compile_error", error_message=text, messages=[*messages], **others)


def as_json(answer):
    return msgspec.json.encode(answer)


def as_text(view):
    console = Console(file=io.StringIO(), width=10_000)
    console.print(view)
    return console.file.getvalue().encode()


def test_a_small_verdict_says_its_error_once_and_is_not_cut():
    error = wire.Message("error", 3, 2, "Unknown identifier `foo`", "n : Nat\n⊢ n = n")
    shown = cut(failed(error, error, wire.Message("info", 1, 0, "42")))
    assert shown.error_message == "Lean reports an error.\n3:2: Unknown identifier `foo`\nn : Nat\n⊢ n = n"
    assert shown.messages == [wire.Message("error", 3, 2, wire.IN_ERROR_MESSAGE), wire.Message("info", 1, 0, "42")]
    assert (shown.truncated, cut(shown)) == ("", shown)


def test_a_goal_that_was_asked_for_is_not_repeated_under_an_error():
    verdict = failed(wire.Message("error", 3, 2, "No.", "⊢ 1 = 2"), goals=[wire.Goal(3, 2, "⊢ 1 = 2")])
    assert as_json(cut(verdict)).count(b"1 = 2") == as_text(views.verdict(verdict, "f")).count(b"1 = 2") == 1


def test_a_cut_goal_keeps_its_target_and_its_last_hypothesis():
    text = shorten(f"unsolved goals\n{HYPOTHESES}⊢ first ∧\n    more\n\n{HYPOTHESES}⊢ second\n{'[noise]' * 9000}", 900)
    assert len(text) <= 900 and text.startswith("unsolved goals\nh0 :")
    assert "(2999 + 1)\n⊢ first ∧\n    more\n" in text and "(2999 + 1)\n⊢ second\n" in text
    assert all(line.endswith("+ 1)") for line in text.splitlines() if line.startswith("h"))


def test_the_first_errors_stay_and_the_rest_are_counted():
    errors = [wire.Message("error", line, 0, f"error {line}", f"{HYPOTHESES}⊢ target {line}") for line in range(1, 101)]
    shown = cut(failed(*errors))
    kept = [message.line for message in shown.messages]
    assert len(kept) >= 5 and kept == list(range(1, len(kept) + 1))
    assert all(f"⊢ target {line}" in shown.error_message for line in kept)
    assert f"{100 - len(kept)} of `messages`" in shown.truncated and "full" in shown.truncated


def test_what_was_asked_for_comes_before_warnings():
    warnings = [wire.Message("warning", line, 0, "unused variable " * 20) for line in range(500)]
    verdict = wire.Check(**BLANK, status="ACCEPTED", messages=[*warnings, wire.Message("info", 600, 0, "42")])
    assert cut(verdict).messages[0].text == "42"


def test_any_model_can_be_cut_and_its_items_go_last():
    @dataclass(frozen=True)
    class Result:
        outcome: str
        goals: list[str]
        message: str

    @dataclass(frozen=True)
    class Results:
        results: list[Result]
        truncated: str = ""

    shown = cut(Results([Result("progress", [f"{HYPOTHESES}⊢ left"] * 9, HYPOTHESES)] * 24))
    assert len(as_json(shown)) < MAX_BYTES
    assert [(result.outcome, result.goals[0][-6:]) for result in shown.results] == [("progress", "⊢ left")] * 24


@pytest.mark.parametrize("seed", range(8))
def test_no_verdict_is_too_large_as_json_or_as_text(seed):
    choose = random.Random(seed).choice

    def text():
        return choose(["x", "𝒜", "\n", "\x01", "\x9b", "\t", '"', "⊢ a\n", "\u202e"]) * choose([1, 300, 9000])

    def many(make):
        return [make(number) for number in range(1, choose([1, 3, 40]))]

    names = [f"{'𝒜' * choose([1, 50])}{number}" for number in range(choose([1, 5000]))]
    verdict = failed(
        *many(lambda line: wire.Message(choose(["error", "info", "warning"]), line, 90, text(), text())),
        goals=many(lambda line: wire.Goal(line, 0, text())),
        warnings=many(lambda _: text()),
        children=names,
        closed=names,
        cold_start=text(),
    )
    part = wire.Part(
        theorem_id=None, theorem_name="part", status="Open", existing=False, type=text(), path="p", content=text(),
        holes=verdict.goals,
    )  # fmt: skip
    split = wire.Split(**vars(verdict), preview=True, statements=many(lambda _: part), sketch=text())
    source = f"{'𝒜' * 400}\n" * 50
    assert len(as_json(cut(verdict))) < MAX_BYTES > len(as_json(cut(split)))
    assert len(as_text(views.verdict(verdict, "file", source))) < MAX_BYTES
    assert len(as_text(split_views.split(replace(split, status="ACCEPTED"), "file", source, False))) < MAX_BYTES
    assert all(name in names for name in cut(verdict).children) and GAP not in cut(verdict).theorem_name
    assert cut(verdict, full=True) == verdict
