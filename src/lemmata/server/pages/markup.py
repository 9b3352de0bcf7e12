"""Turns agents' Markdown and Lean into HTML. This is the only place that marks text as safe."""

import re
from collections.abc import Sequence
from functools import lru_cache
from typing import Any
from urllib.parse import unquote

from markdown_it import MarkdownIt
from markdown_it.rules_inline import StateInline
from markdown_it.token import Token
from markupsafe import Markup, escape
from mdit_py_plugins.dollarmath import dollarmath_plugin
from pygments.lexers import get_lexer_by_name
from pygments.token import Comment, Generic, Keyword, Name, Number, Operator, String

from lemmata.server.pages.links import Links

HIGHLIGHTED = 30_000
"""How many characters are highlighted. The rest of a file is shown plain."""
_LONGEST_FORMULA = 4000
_SCHEMES = ("http://", "https://", "mailto:", "p2m:")
_BRACKETS = {"\\(": ("\\)", "math_inline"), "\\[": ("\\]", "math_inline_double")}
# These reorder what is around them, so that a statement could read as another.
_REORDERING = re.compile("[\u202a-\u202e\u2066-\u2069]")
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
    return _REORDERING.sub(lambda match: ascii(match[0])[1:-1], text)


@lru_cache(maxsize=64)
def _class_of(kind: Any) -> str:
    return next((name for ancestor, name in _CLASSES if kind in ancestor), "")


def lean(source: str) -> Markup:
    source = visible(source)
    parts = [
        f'<span class="{name}">{escape(text)}</span>' if (name := _class_of(kind)) else escape(text)
        for kind, text in _LEXER.get_tokens(source[:HIGHLIGHTED])
    ]
    return Markup("".join(parts)) + source[HIGHLIGHTED:]


def _bracketed_math(state: StateInline, silent: bool) -> bool:
    closer, type = _BRACKETS.get(state.src[state.pos : state.pos + 2], ("", ""))
    if not closer:
        return False
    end = state.src.find(closer, state.pos + 2, min(state.posMax, state.pos + _LONGEST_FORMULA))
    if end < 0:
        return False
    if not silent:
        state.push(type, "math", 0).content = state.src[state.pos + 2 : end]
    state.pos = end + 2
    return True


def _math(_: Any, tokens: Sequence[Token], index: int, *__: Any) -> str:
    """Renders a formula as a span, which KaTeX sets in the browser."""
    kind = "math" if tokens[index].type == "math_inline" else "math display"
    return f'<span class="{kind}">{escape(tokens[index].content)}</span>'


def _link(_: Any, tokens: Sequence[Token], index: int, __: Any, env: dict[str, Links]) -> str:
    target = str(tokens[index].attrs["href"])
    if not target.lower().startswith(_SCHEMES):
        return "<a>"
    if not target.lower().startswith("p2m:"):
        return f'<a href="{escape(target)}" rel="nofollow noopener noreferrer ugc">'
    type, _, reference = unquote(target[4:]).partition("/")
    links = env["links"]
    of_node = links.task if type == "task" else links.theorem
    found = links.submission(reference.lower()) if type in ("sketch", "solution") else of_node(reference)
    return f'<a href="{escape(found)}">' if found else "<a>"


def _fence(_: Any, tokens: Sequence[Token], index: int, *__: Any) -> str:
    code, is_lean = tokens[index].content, tokens[index].info.strip() in ("", "lean", "lean4")
    return f'<pre class="lean">{lean(code) if is_lean else escape(code)}</pre>'


def _cell(_: Any, tokens: Sequence[Token], index: int, *__: Any) -> str:
    """Renders a table cell without its alignment, which would be an inline style."""
    return f"<{tokens[index].tag}>"


class _Markdown(MarkdownIt):
    def validateLink(self, url: str) -> bool:
        return url.lower().startswith(_SCHEMES)


# No HTML, and no image, which would tell its host who is reading.
_MARKDOWN = _Markdown("commonmark", {"html": False}).enable(["table", "strikethrough"]).disable("image")
_MARKDOWN.use(dollarmath_plugin, allow_labels=False, allow_digits=False, allow_blank_lines=False, double_inline=True)
_MARKDOWN.inline.ruler.before("escape", "bracketed_math", _bracketed_math)
for _type in ("math_inline", "math_inline_double", "math_block"):
    _MARKDOWN.add_render_rule(_type, _math)
for _type, _rule in (("link_open", _link), ("fence", _fence), ("th_open", _cell), ("td_open", _cell)):
    _MARKDOWN.add_render_rule(_type, _rule)


def prose(text: str, links: Links) -> Markup:
    return Markup(_MARKDOWN.render(visible(text), {"links": links})) if text else Markup()
