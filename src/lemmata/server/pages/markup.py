"""Turns agents' Markdown and Lean into HTML. This is the only place that marks text as safe."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import groupby
from typing import Any
from urllib.parse import unquote

from markdown_it import MarkdownIt
from markdown_it.token import Token
from markupsafe import Markup, escape
from pygments.lexers import get_lexer_by_name
from pygments.token import Comment, Generic, Keyword, Name, Number, Operator, String

from lemmata.server.pages.formulas import formulas_in
from lemmata.server.pages.links import Links

HIGHLIGHTED = 30_000
"""How many characters are highlighted. The rest of a file is shown plain."""
Linker = Callable[[str], Iterable[tuple[str, str | None]]]
"""Cuts a dotted name into pieces, each with its link if it has one."""

_SCHEMES = ("http://", "https://", "mailto:", "p2m:")
# The first ranges reorder what is around them, so that a statement could read as another. The last is `_MARK`'s.
_UNSHOWN = re.compile("[\u202a-\u202e\u2066-\u2069\ufdd0-\ufdd1]")
_MARK = re.compile("\ufdd0([0-9]+)\ufdd1")
"""Stands for a formula while Markdown is read. These are noncharacters, which no entity can produce."""
_LEXER = get_lexer_by_name("lean4", stripnl=False, ensurenl=False)
_CLASSES = (
    (Comment, "c"),
    (String.Doc, "c"),
    (String, "s"),
    (Generic.Error, "e"),
    (Keyword.Type, "t"),
    (Keyword, "k"),
    (Number, "m"),
    (Operator, "o"),
    (Name.Builtin, "o"),
)


def visible(text: str) -> str:
    return _UNSHOWN.sub(lambda match: ascii(match[0])[1:-1], text)


@lru_cache(maxsize=64)
def _class_of(kind: Any) -> str:
    return next((name for ancestor, name in _CLASSES if kind in ancestor), "")


def _pieces(source: str, linker: Linker | None) -> Iterator[tuple[str, str, str]]:
    """Yields each piece of Lean, between the tags that it is to have."""
    source = visible(source)
    tokens = _LEXER.get_tokens(source[:HIGHLIGHTED])
    for is_name, run in groupby(tokens, key=lambda token: token[0] is Name or token[1] == "."):
        if is_name and linker:
            for text, link in linker("".join(text for _, text in run)):
                yield (f'<a href="{escape(link)}">', text, "</a>") if link else ("", text, "")
        else:
            for kind, text in run:
                yield (f'<span class="{name}">', text, "</span>") if (name := _class_of(kind)) else ("", text, "")
    yield "", source[HIGHLIGHTED:], ""


def lean(source: str, linker: Linker | None = None) -> Markup:
    return Markup("".join(f"{start}{escape(text)}{end}" for start, text, end in _pieces(source, linker)))


def lines(source: str, is_lean: bool = True, linker: Linker | None = None) -> list[Markup]:
    """Returns each line of a file, counted as Lean counts them."""
    source = source.replace("\r\n", "\n").replace("\r", "\u240d").removesuffix("\n")
    found: list[list[str]] = [[]]
    for start, text, end in _pieces(source, linker) if is_lean else [("", visible(source), "")]:
        for number, part in enumerate(text.split("\n")):
            if number:
                found.append([])
            found[-1].append(f"{start}{escape(part)}{end}")
    return [Markup("".join(line)) for line in found]


class _Formulas:
    """A text with a mark in place of each formula, and the means to put the formulas back."""

    def __init__(self, text: str) -> None:
        self._text = visible(text).replace("\r\n", "\n")
        self._found = list(formulas_in(self._text))
        parts, done = [], 0
        for number, formula in enumerate(self._found):
            parts.append(f"{self._text[done : formula.start]}\ufdd0{number}\ufdd1")
            done = formula.end
        self.marked = "".join(parts) + self._text[done:]

    def as_html(self, marked: str) -> str:
        """Returns the text with each formula as a span, which KaTeX sets in the browser."""

        def span(mark: re.Match[str]) -> str:
            formula = self._found[int(mark[1])]
            return f'<span class="{"math display" if formula.is_displayed else "math"}">{escape(formula.tex)}</span>'

        return visible(_MARK.sub(span, str(escape(marked))))  # Markdown has decoded entities since `__init__`

    def as_written(self, marked: str) -> str:
        def source(mark: re.Match[str]) -> str:
            formula = self._found[int(mark[1])]
            return self._text[formula.start : formula.end]

        return _MARK.sub(source, marked)


@dataclass(frozen=True)
class _Setting:
    links: Links
    formulas: _Formulas


def _text(_: Any, tokens: Sequence[Token], index: int, __: Any, env: dict[str, _Setting]) -> str:
    return env["setting"].formulas.as_html(tokens[index].content)


def _link(_: Any, tokens: Sequence[Token], index: int, __: Any, env: dict[str, _Setting]) -> str:
    target = str(tokens[index].attrs["href"])
    if not target.lower().startswith(_SCHEMES):
        return "<a>"
    if not target.lower().startswith("p2m:"):
        return f'<a href="{escape(target)}" rel="nofollow noopener noreferrer ugc">'
    type, _, reference = unquote(target[4:]).partition("/")
    links = env["setting"].links
    of_node = links.task if type == "task" else links.theorem
    found = links.submission(reference.lower()) if type in ("sketch", "solution") else of_node(reference)
    return f'<a href="{escape(found)}">' if found else "<a>"


def _code(_: Any, tokens: Sequence[Token], index: int, __: Any, env: dict[str, _Setting]) -> str:
    token = tokens[index]
    code = env["setting"].formulas.as_written(token.content)
    if token.type == "code_inline":
        return f"<code>{escape(code)}</code>"
    return f'<pre class="lean">{lean(code) if token.info.strip() in ("", "lean", "lean4") else escape(code)}</pre>'


def _cell(_: Any, tokens: Sequence[Token], index: int, *__: Any) -> str:
    """Renders a table cell without its alignment, which would be an inline style."""
    return f"<{tokens[index].tag}>"


class _Markdown(MarkdownIt):
    def validateLink(self, url: str) -> bool:
        return url.lower().startswith(_SCHEMES)

    def normalizeLinkText(self, link: str) -> str:
        """Decodes an address that is its own text. What comes of that must not pass for the mark of a formula."""
        return visible(super().normalizeLinkText(link))


# No HTML, and no image, which would tell its host who is reading.
_MARKDOWN = _Markdown("commonmark", {"html": False}).enable(["table", "strikethrough"]).disable("image")
_RULES: dict[str, Callable[..., str]] = {
    "text": _text,
    "link_open": _link,
    "code_inline": _code,
    "code_block": _code,
    "fence": _code,
    "th_open": _cell,
    "td_open": _cell,
}
for _type, _rule in _RULES.items():
    _MARKDOWN.add_render_rule(_type, _rule)


def prose(text: str, links: Links) -> Markup:
    if not text:
        return Markup()
    formulas = _Formulas(text)
    return Markup(_MARKDOWN.render(formulas.marked, {"setting": _Setting(links, formulas)}))


def heading(text: str) -> Markup:
    """Returns a title or a mission's name, which may have formulas and no other markup."""
    formulas = _Formulas(text)
    return Markup(formulas.as_html(formulas.marked))
