"""Lays out progress over time, in percent of the plot's width and height."""

import math
from dataclasses import dataclass
from datetime import datetime, timedelta

from lemmata.service.pages.summary import Series

_MARKS = 4


@dataclass(frozen=True)
class Chart:
    stated: str
    proved: str
    """SVG paths, from the plot's floor to its right edge."""
    counts: list[tuple[float, int]]
    times: list[tuple[float, str]]


def _round_step(most: int) -> int:
    power = 10 ** int(math.log10(max(1, most / _MARKS)))
    return next(step for factor in (1, 2, 5, 10) if (step := int(factor * power)) * _MARKS >= most)


def _time_format(span: timedelta) -> str:
    if span > timedelta(days=4):
        return "%d %b %Y" if span > timedelta(days=300) else "%d %b"
    return "%a %H:%M" if span > timedelta(hours=12) else "%H:%M" if span > timedelta(minutes=10) else "%H:%M:%S"


def chart(stated: Series, proved: Series) -> Chart:
    moments = [at for at, _ in stated + proved]
    # The margin lets the last step be seen.
    start, span = min(moments), max(max(moments) - min(moments), timedelta(seconds=_MARKS)) * 1.03
    step = _round_step(stated[-1][1])
    top = step * math.ceil(stated[-1][1] / step)

    def x(at: datetime) -> float:
        return round(100 * ((at - start) / span), 2)

    def y(count: int) -> float:
        return round(100 - 100 * count / top, 2)

    def path(series: Series) -> str:
        return "M0 100" + "".join(f"H{x(at)}V{y(count)}" for at, count in series) + "H100"

    marks = [start + span * part / (_MARKS - 1) for part in range(_MARKS)]
    counts = [(y(count), count) for count in range(0, top + 1, step)]
    return Chart(path(stated), path(proved), counts, [(x(at), at.strftime(_time_format(span))) for at in marks])
