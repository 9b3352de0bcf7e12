"""The answers of `search` and `lookup` as a person sees them."""

from collections.abc import Iterator

from rich.console import group
from rich.text import Text

from lemmata import wire
from lemmata.cli.text import badge, indented, plain
from lemmata.wire.truncation import shorten

_TYPE_LENGTH = 400


def _heading(shown: wire.Declaration) -> Text:
    kind = badge(shown.status) if shown.status else plain(shown.kind, "dim")
    warning = plain("  deprecated" if shown.deprecated else "", "yellow")
    return Text.assemble(plain(shown.name, "bold"), "  ", kind, plain(f"  {shown.module}", "dim"), warning)


@group()
def found(result: wire.Found) -> Iterator[Text]:
    for hit in result.theorems:
        yield Text.assemble(plain(hit.theorem_name, "bold"), "  ", badge(hit.status), plain(f"  {hit.module}", "dim"))
        if hit.type:
            yield indented(shorten(hit.type, _TYPE_LENGTH), "cyan")
    for each in result.declarations:
        yield _heading(each)
        if each.type:
            yield indented(each.type, "cyan")
        if each.doc:
            yield indented(each.doc)
    if result.more:
        yield plain("There are more. --offset shows them.", "dim")
    elif not (result.theorems or result.declarations):
        yield plain("Nothing found.", "dim")


@group()
def declaration(shown: wire.Declaration) -> Iterator[Text]:
    yield _heading(shown)
    yield indented(shown.type or "Its module cannot be imported as it is built. Run `lake build`.", "cyan")
    if shown.doc:
        yield indented(shown.doc)
    yield plain(shown.import_line or "It needs no import.", "dim")
