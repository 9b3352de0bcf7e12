"""The repository's Markdown pages, parsed."""

import re
from functools import cache

from markdown_it import MarkdownIt

from tests.support import REPOSITORY

PAGES = [*sorted(REPOSITORY.glob("*.md")), *sorted(REPOSITORY.glob("docs/*.md"))]
TUTORIAL = REPOSITORY / "docs/tutorial.md"


@cache
def tokens(page):
    return MarkdownIt("commonmark").enable("table").parse(page.read_text())


def inline(page, kind):
    """The page's inline tokens of one kind, such as `link_open`."""
    return [child for token in tokens(page) for child in token.children or [] if child.type == kind]


def blocks(page, *languages):
    return [token.content for token in tokens(page) if token.type == "fence" and token.info in languages]


def headings(page):
    every = tokens(page)
    return [every[index + 1].content for index, token in enumerate(every) if token.type == "heading_open"]


def anchors(page):
    """The anchors that GitHub gives to the page's headings."""
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings(page)}
