"""Twins: theorems that an attribute such as `to_additive` copies from another. Each is a statement of its own.

The original's file goes without the attribute. The twin's file imports it, states the twin, and applies the attribute.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

from lemmata.lean.checker import Checker
from lemmata.lean.inspection import Wording
from lemmata.lean.names import as_source
from lemmata.lean.outline import Command, Constant, Declaration, Derived, Outliner

_DOCSTRING = re.compile(r"\s*/--.*?-/", re.S)
_PASSES_ON_SIMP = re.compile(r"\(attr\s*:=[^)]*\bsimp\s*[,)]")
_SAMPLE = "Source.Statement"


def own_attributes(data: bytes, command: Command, declaration: Declaration) -> list[str]:
    """Returns a declaration's attributes without those that make a twin. It keeps a `simp` that one of them applies."""
    makers = {derived.made_by for derived in command.derived}
    kept = []
    for span in declaration.attributes:
        text = data[slice(*span)].decode()
        if span not in makers:
            kept.append(text)
        elif _PASSES_ON_SIMP.search(_DOCSTRING.sub("", text)):
            kept.append("simp")
    return kept


def stated(constant: Constant, name: str, wording: Wording) -> str:
    """Returns a statement of a theorem that has no text of its own."""
    doc = f"/-- {constant.doc.strip()} -/\n" if constant.doc.strip() else ""
    modifiers = f"@[{constant.defeq}] " if constant.defeq else ""
    if constant.is_protected:
        modifiers += "protected "
    universes = f".{{{', '.join(constant.universes)}}}" if constant.universes else ""
    return f"{wording.preface}{doc}{modifiers}theorem {name}{universes}{wording.signature} := by sorry"


def bodies(data: bytes, twin: Derived, original: str, statement: str | None) -> Iterator[str]:
    """Yields what a twin's file may say after its header, best first. `statement` is from `stated`."""
    if twin.made_by:
        attribute = data[slice(*twin.made_by)].decode()
        if statement:
            word, *rest = _DOCSTRING.sub("", attribute).split(maxsplit=1)
            yield f"{statement}\n\nattribute [{' '.join([word, 'existing', *rest])}] {original}"
        yield f"attribute [{attribute}] {original}"
    if statement:
        yield statement


@dataclass(frozen=True)
class Twin:
    name: str
    fingerprint: str
    bodies: list[str]

    def files(self, original: str) -> list[str]:
        """Returns the texts that its file may have, best first, given the original's module."""
        return [f"import {as_source(original)}\n\n{body}\n" for body in self.bodies]


def separate(checker: Checker, text: str) -> tuple[str, Sequence[Twin]]:
    """Returns a statement's file without the attributes that make twins, and those twins."""
    options = checker.machinery.library.options["Theorems"].as_text
    data = text.replace("\r\n", "\n").encode()
    with TemporaryDirectory(dir=checker.machinery.compiled) as folder:
        outliner = Outliner(checker, Path(folder))
        outline = outliner.outline(_SAMPLE, data.decode(), checker.header(text), options)
        makers = [c for c in outline.commands if any(d.made_by for d in c.derived) and len(c.declarations) == 1]
        if not (command := next((c for c in makers if any(each.holds_sorry for each in c.constants)), None)):
            return text, []
        constants = {constant.id: constant for constant in command.constants}
        copies = [constants[derived.constant] for derived in command.derived]
        found = outliner.fingerprints(_SAMPLE, copies, worded=copies)
    twins = []
    for derived, constant in zip(command.derived, copies, strict=True):
        wording = found.wordings.get(constant.id)
        statement = stated(constant, constant.name, wording) if wording else None
        texts = list(bodies(data, derived, constants[derived.original].name, statement))
        twins.append(Twin(constant.name, found.hashes.get(constant.id, ""), texts))
    [declaration] = command.declarations
    assert declaration.attribute_list
    start, stop = declaration.attribute_list
    if kept := own_attributes(data, command, declaration):
        return f"{data[:start].decode()}@[{', '.join(kept)}]{data[stop:].decode()}", twins
    return data[:start].decode() + data[stop:].decode().lstrip(), twins
