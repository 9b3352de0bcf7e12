"""Markdown and Lean as HTML."""

import html
import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from lemmata.server.pages.formulas import opening
from lemmata.server.pages.links import Links, StaticLinks
from lemmata.server.pages.markup import HIGHLIGHTED, heading, lean, lines, prose

LINKS = Links("../")


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("$a_1 * b_1 * c$", '<span class="math">a_1 * b_1 * c</span>'),
        (r"so \(a<b\)", 'so <span class="math">a&lt;b</span>'),
        (r"so \[\{x\}\]", r'so <span class="math display">\{x\}</span>'),
        ("$$\na\n- b\n$$", '<span class="math display">\na\n- b\n</span>'),
        ("So\n\\[\na^2\n+ b^2\n\\]\nholds", '<p>So\n<span class="math display">\na^2\n+ b^2\n</span>\nholds</p>'),
        ("So $$a\n=\nb$$", '<p>So <span class="math display">a\n=\nb</span></p>'),
        ("|a|b|\n|-|-|\n|$|x|$|2|", '<td><span class="math">|x|</span></td>\n<td>2</td>'),
        ("$$a$$ and $$b$$", '<span class="math display">a</span> and <span class="math display">b</span>'),
        (
            "\\begin{align*}\na \\\\[1ex]\n- b\n\\end{align*}",
            'display">\\begin{align*}\na \\\\[1ex]\n- b\n\\end{align*}<',
        ),
        ("\\[a \\\\[1ex] b\\]", '<span class="math display">a \\\\[1ex] b</span>'),
        ("> $$\n> a\n> > b\n> $$", '<span class="math display">\n a\n &gt; b\n </span>'),
        ("- **$a$** and \\$b\\$", '<li><strong><span class="math">a</span></strong> and $b$</li>'),
        ("$5 for $x$", '$5 for <span class="math">x</span>'),
        ("```sh\n$a\n```\nb$\n\n    $c$", '$a\n</pre><p>b$</p>\n<pre class="lean"><span class="o">$</span>c'),
        ("[$x$](https://a.org/$b$)", 'href="https://a.org/$b$" rel="nofollow noopener noreferrer ugc"><span class'),
        ("\ufdd09\ufdd1 &#xfdd0;9&#xfdd1;", r"\ufdd09\ufdd1"),
        ("`$x$` costs $5 or $10", "<code>$x$</code> costs $5 or $10"),
        ("[it](p2m:theorem/a'/../b)", '<a href="../theorems/a%27%2F..%2Fb">it</a>'),
        ("[it](p2m:sketch/AB)", '<a href="../submissions/ab">it</a>'),
        ("[it](https://example.org/?a&b)", '<a href="https://example.org/?a&amp;b" rel="nofollow noopener noreferrer'),
        ("```lean\ntheorem\n```", '<span class="k">theorem</span>'),
        ("a\u202eb", r"a\u202eb"),
        ("a&#x202e;b <http://a.org/%E2%80%AE>", r'a\u202eb <a href="http://a.org/%E2%80%AE"'),
        ("<http://a.org/%EF%B7%900%EF%B7%91>", r">http://a.org/\ufdd00\ufdd1</a>"),
        ("<HTTP://a.org/$b$>", ">HTTP://a.org/$b$</a>"),
        ("\\begin{multline}\na\n+ b\n\\end{multline}", 'display">\\begin{multline}\na\n+ b\n\\end{multline}<'),
        ("\\begin{eqnarray*}\\begin{cases}\n+ b\\end{cases}\\end{eqnarray*}", "\n+ b\\end{cases}\\end{eqnarray*}<"),
        ("\\begin{proof} By $x$. \\end{proof}", 'By <span class="math">x</span>.'),
        ("$$\na\n+ b\n\n+ c\n$$", '<span class="math display">\na\n+ b\n\n+ c\n</span>'),
        ("$$ a\n\nb $$", "<p>$$ a</p>"),
    ],
)
def test_prose(text, expected):
    assert expected in prose(text, LINKS)


@pytest.mark.parametrize(
    "target", ["javascript:f()", "JaVaScRiPt:f()", "java&#115;cript:f()", "data:image/png;base64,AA", "//a", "/logout"]
)
def test_a_link_leads_only_to_the_web_or_a_theorem(target):
    assert "href" not in prose(f"[a]({target}) <{target}> [b][1]\n\n[1]: {target}", LINKS)


def test_a_link_out_of_an_exported_site_is_text():
    links = StaticLinks("./", {"in": "1"}, set(), {})
    assert '<a href="./theorems/1.html">a</a> <a>b</a>' in prose("[a](p2m:theorem/in) [b](p2m:theorem/out)", links)


PIECES = ["<x y>", '"', "'", "&", "$", "$$", r"\(", r"\)", "`", "```", "\n", "![", "[", "](", "](p2m:", ")", " ", "/-"]
TEXTS = st.lists(st.sampled_from([*PIECES, "http://a/", "|a|\n|:-|\n"]), max_size=14).map("".join)
OUR_TAGS = r'</?(p|a|code|pre|span|br /|table|thead|tbody|tr|th|td)( (class|href|rel)="[^"<>]*")*>'


@settings(derandomize=True, database=None, deadline=None, max_examples=300)
@given(TEXTS)
def test_no_tag_is_the_authors(text):
    assert "<" not in re.sub(OUR_TAGS, "", prose(text, LINKS))
    assert html.unescape(re.sub(OUR_TAGS, "", lean(text))) == text and "<x" not in lean(text)


def test_a_title_has_formulas_and_no_other_markup():
    assert heading("*On* $a<b$ <i>") == '*On* <span class="math">a&lt;b</span> &lt;i&gt;'


def test_an_excerpt_never_ends_inside_a_formula():
    text = "Let $a + b + c$ be \\[ x + y \\] and so on"
    assert [opening(text, length) for length in (10, 24, 99)] == ["Let $a + b + c$ …", text[:30] + " …", text]


def test_lines_are_counted_as_lean_counts_them():
    shown = lines("\n/- a\r\nb -/\rc\n")
    assert [re.sub(OUR_TAGS, "", line) for line in shown] == ["", "/- a", "b -/\u240dc"]
    assert all(line.count("<span") == line.count("</span") for line in shown)


def test_a_long_file_is_whole_and_inert():
    assert lean(" " * HIGHLIGHTED + "<b>").endswith("&lt;b&gt;")
