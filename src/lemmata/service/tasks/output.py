"""How much of a check's output is stored, and where the rest was cut out."""

import re
from typing import NamedTuple

KEPT_FROM_START, KEPT_FROM_END = 2**13, 2**16 - 2**13
"""In bytes."""
# It is greedy, since the check itself may have printed such a line before the cut.
_CUT = re.compile(rf"(.{{0,{KEPT_FROM_START}}})\n\[([0-9,]+) bytes left out\]\n", re.DOTALL)


class Parts(NamedTuple):
    start: str
    left_out: str = ""
    """How many bytes, as it is written. Empty if the output is whole."""
    end: str = ""


def stored(output: bytes) -> str:
    if (cut := len(output) - KEPT_FROM_START - KEPT_FROM_END) > 0:
        output = output[:KEPT_FROM_START] + f"\n[{cut:,} bytes left out]\n".encode() + output[-KEPT_FROM_END:]
    return output.decode(errors="replace").replace("\0", "\ufffd")


def parts(text: str) -> Parts:
    """Returns stored output as what came before the cut and what came after."""
    if len(text.encode()) > KEPT_FROM_START + KEPT_FROM_END and (found := _CUT.match(text)):
        return Parts(found[1], found[2], text[found.end() :])
    return Parts(text)
