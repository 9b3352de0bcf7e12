"""Finds the formulas in a text before Markdown reads it, which would take their lines for lists, headings or cells."""

import re
from collections.abc import Iterator
from typing import NamedTuple

_HOLDS_PROSE = "theorem|lemma|proposition|corollary|definition|remark|example|proof|itemize|enumerate|quote|document"
_ENVIRONMENT = rf"(?!(?:{_HOLDS_PROSE})\*?\}})[A-Za-z]++\*?"
_UP_TO_AN_ENVIRONMENT = r"(?:[^\\]++|\\(?!begin\{|end\{(?P=name)\}))*+"
_LINE_BREAK = r"\n(?![ \t>]*\n)"
"""One that does not end a paragraph."""
_LONGEST = 4000
# Each body stops at its own opener, or after 64 others, so that the time is linear however many are left open.
_PIECES = re.compile(
    rf"""
      ^[ \t>]*(?P<fence>`{{3,}}+(?=[^`\n]*$)|~{{3,}}+)(?s:.*?)(?:^[ \t>]*(?P=fence)[`~]*[ \t]*$|\Z)
    | (?P<ticks>`++)(?:.|{_LINE_BREAK}){{1,{_LONGEST}}}?(?<!`)(?P=ticks)(?!`)
    | `++
    | (?i:https?://|mailto:|p2m:)[^\s)>]*
    | \$\$(?P<dollars>(?=[ \t]*\n)(?:\\.|[^$]|\$(?!\$))++|(?:\\.|[^\\$\n]|\$(?!\$)|\\?{_LINE_BREAK})++)\$\$
    | \\\[(?P<brackets>(?:\\[^\[\]]|[^\\])++)\\\]
    | (?P<environment>\\begin\{{(?P<name>{_ENVIRONMENT})\}}{_UP_TO_AN_ENVIRONMENT}
        (?:\\begin\{{(?!(?P=name)\}}){_UP_TO_AN_ENVIRONMENT}){{0,64}}+\\end\{{(?P=name)\}})
    | \\\((?P<parentheses>(?:\\[^()]|[^\\\n]|{_LINE_BREAK})++)\\\)
    | (?<!\d)\$(?!\d[^$]*\s\$)(?P<dollar>(?:\\.|[^\\$`\n]|{_LINE_BREAK})++)\$(?!\d)
    | \\.
    """,
    re.VERBOSE | re.MULTILINE,
)
_DISPLAYED = {"dollars": True, "brackets": True, "environment": True, "parentheses": False, "dollar": False}
_QUOTE_MARKS = re.compile(r"(?:[ \t]*>)*")


class Formula(NamedTuple):
    start: int
    end: int
    tex: str
    is_displayed: bool


def formulas_in(text: str) -> Iterator[Formula]:
    """Yields the formulas that are outside code and addresses."""
    for found in _PIECES.finditer(text):
        if found.lastgroup in _DISPLAYED and len(tex := found[found.lastgroup]) <= _LONGEST:
            marks = _QUOTE_MARKS.match(text, text.rfind("\n", 0, found.start()) + 1)
            if marks and (depth := marks[0].count(">")):  # the quotation's marks are not the formula's
                tex = re.sub(rf"\n(?:[ \t]*>){{1,{depth}}}", "\n", tex)
            yield Formula(found.start(), found.end(), tex, _DISPLAYED[found.lastgroup])


def opening(text: str, length: int) -> str:
    """Returns about so many characters from the start of a text. It never ends inside a formula."""
    if len(text) <= length:
        return text
    space = text.rfind(" ", length // 2, length)
    cut = space if space > 0 else length
    around = (each for each in formulas_in(text[: length + 2 * _LONGEST]) if each.start < cut < each.end)
    cut = next((formula.end for formula in around), cut)
    return text[:cut] + " …" if text[cut:].strip() else text
