"""Cuts an answer down to a size that fits a model's context.

`cut` takes any wire model that has a `truncated` field, and says there what is missing and how to get it.
"""

import re
from bisect import bisect_left
from collections import Counter
from collections.abc import Callable
from dataclasses import fields, is_dataclass, replace
from itertools import islice, pairwise
from typing import Any, TypeVar, cast

import msgspec

from lemmata.wire.registration import PublishJob
from lemmata.wire.split import Split
from lemmata.wire.verdicts import IN_ERROR_MESSAGE, Check, Message, Submission, listing

A = TypeVar("A")
MAX_BYTES = 8000
GAP = "[…]"

_TEXT_LENGTHS = {
    "error_message": 2000,
    **dict.fromkeys(["text", "goal", "sketch"], 800),
    **dict.fromkeys(["content", "type", "explanation", "warnings", "cold_start"], 400),
    **dict.fromkeys(["message", "goals", "tactic"], 80),
}
"""The keys whose texts may be cut, and the characters that each keeps until lists have lost all but their first item.

A text under any other key, such as a name or an id, is whole or absent.
"""
_MAX_ITEMS = MAX_BYTES // 4
_LEVELS = [
    *((step / 20, 1) for step in range(20)),
    *((1.0, count) for count in range(1, _MAX_ITEMS)),
    *((1 + step / 20, _MAX_ITEMS) for step in range(2000)),
]
"""Each is a factor for the lengths of texts and a number of items for lists. Later ones keep more."""
_SEVERITIES = ("error", "info", "warning")
"""The most wanted first. An `info` was asked for, as by `#check`, and a warning was not."""
_TARGET = re.compile(r"⊢ .*(?:\n  .*)*")
_CHARACTERS_PER_TARGET = 250


def _without_middle(text: str, length: int) -> str:
    """Returns the start and the end of the text, broken between lines or else between words where that costs little."""
    if len(text) <= max(length, len(GAP)):
        return text
    half = max(length - len(GAP), 0) // 2
    start, end = text[:half], text[len(text) - half :]
    last = next((at for space in "\n " if (at := start.rfind(space, half // 2)) >= 0), half)
    first = next((at for space in "\n " if (at := end.find(space, 0, half // 2)) >= 0), 0)
    return start[: last + 1] + GAP + end[first:]


def shorten(text: str, length: int) -> str:
    """Returns about `length` characters of the text at most. Its start, its end and its first goals' targets stay."""
    if len(text) <= length:
        return text
    targets = islice(_TARGET.finditer(text), 1 + length // _CHARACTERS_PER_TARGET)
    edges = [0, *(edge for target in targets for edge in target.span()), len(text)]
    pieces = [text[start:end] for start, end in pairwise(edges)]
    # The pieces share the room equally, and what a short one does not need goes to the longer ones.
    for done, index in enumerate(sorted(range(len(pieces)), key=lambda index: len(pieces[index]))):
        pieces[index] = _without_middle(pieces[index], length // (len(pieces) - done))
        length -= len(pieces[index])
    return "".join(pieces)


def _trimmed(value: Any, key: str, factor: float, count: int, dropped: Counter[str]) -> Any:
    """Returns the value at one of `_LEVELS`, and adds the items that it drops to `dropped`."""
    if isinstance(value, str) and key in _TEXT_LENGTHS:
        return shorten(value, int(_TEXT_LENGTHS[key] * factor))
    if isinstance(value, list) and value:
        kept = value if key == "results" else value[:count]  # each answers a tactic that was asked about
        dropped[key] += len(value) - len(kept)
        return [_trimmed(item, key, factor, max(count // len(kept), 1), dropped) for item in kept]
    if is_dataclass(value) and not isinstance(value, type):
        parts = {part.name: getattr(value, part.name) for part in fields(value)}
        return replace(value, **{name: _trimmed(part, name, factor, count, dropped) for name, part in parts.items()})
    return value


def _notice(answer: object, dropped: Counter[str]) -> str:
    missing = ", ".join([f"the text at each {GAP}", *(f"{count:,} of `{key}`" for key, count in (+dropped).items())])
    if isinstance(answer, Submission):
        advice = f"show this submission with `full=true`, or run `lemmata show {answer.id} --full`"
    else:
        advice = "repeat the call with `full=true`, or the command with `--full`"
    return f"Cut to 8 KB. Missing: {missing}. For all of it, {advice}."


def _with(answer: A, **changes: object) -> A:
    """Returns a copy of any wire model with these changes."""
    return cast(A, replace(cast(Any, answer), **changes))


def _distinct(answer: A) -> A:
    """Returns the answer with each message once, and with no goal twice for one line."""
    if not (given := getattr(answer, "messages", None)):
        return answer
    shown = {(goal.line, goal.goal) for goal in getattr(answer, "goals", [])}
    messages: list[Message] = []
    for message in dict.fromkeys(given):
        is_repeated = message.goal and (message.line, message.goal) in shown
        messages.append(replace(message, goal="") if is_repeated else message)
        shown.add((message.line, message.goal))
    return _with(answer, messages=messages)


def fit(answer: A, size: Callable[[A], int]) -> A:
    """Returns as much of the answer as keeps its `size` under `MAX_BYTES`."""
    answer = _distinct(answer)
    if size(answer) < MAX_BYTES:
        return answer
    if messages := getattr(answer, "messages", None):
        answer = _with(answer, messages=sorted(messages, key=lambda message: _SEVERITIES.index(message.severity)))

    def at(level: tuple[float, int]) -> A:
        dropped = Counter[str]()
        trimmed: A = _trimmed(answer, "", *level, dropped)
        return _with(trimmed, truncated=_notice(answer, dropped))

    def is_too_large(level: tuple[float, int]) -> bool:
        return size(at(level)) >= MAX_BYTES

    # The search goes up from small answers, since trying a level takes time in proportion to what it keeps.
    low, high = 0, 24
    while high < len(_LEVELS) and not is_too_large(_LEVELS[high]):
        low, high = high, 2 * high
    first_too_large = bisect_left(_LEVELS, True, low + 1, min(high, len(_LEVELS)), key=is_too_large)
    return at(_LEVELS[first_too_large - 1])


def _said_once(answer: A) -> A:
    """Returns a verdict with its errors in `error_message` alone, since the protocol's clients read no other key."""
    changes: dict[str, object] = {}
    if isinstance(answer, Check) and answer.reason == "compile_error" and (errors := answer.errors):
        places = [Message("error", error.line, error.column, IN_ERROR_MESSAGE) for error in errors]
        changes["messages"] = places + [message for message in answer.messages if message.severity != "error"]
        changes["error_message"] = f"{answer.summary}\n{listing(errors)}"
    if isinstance(answer, Split):
        changes["obstacles"] = [replace(obstacle, message=IN_ERROR_MESSAGE) for obstacle in answer.obstacles]
        # A statement says what the goals of its holes are.
        changes["statements"] = [
            replace(part, holes=[replace(hole, goal="") for hole in part.holes]) for part in answer.statements
        ]
    return _with(answer, **changes) if changes else answer


def cut(answer: A, full: bool = False) -> A:
    """Returns the answer as the API gives it: with nothing said twice, in under `MAX_BYTES` of JSON, unless `full`."""
    if full:
        return answer
    return _said_once(fit(answer, lambda trimmed: len(msgspec.json.encode(_said_once(trimmed)))))


def cut_job(job: PublishJob, full: bool = False) -> PublishJob:
    """Cuts a publish job as `cut` does. The request that it echoes stays whole, so that it can be sent again."""
    echoed = [part.name for part in fields(job) if part.default is None and part.name != "queue_position"]
    if full or not job.error_message:
        return job
    return _with(cut(_with(job, **dict.fromkeys(echoed))), **{key: getattr(job, key) for key in echoed})
