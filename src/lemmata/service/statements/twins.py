"""Twins: theorems that an attribute such as `to_additive` copies from another. Each is a statement of its own.

The original's file goes without the attribute. The twin's file imports it, states the twin, and applies the attribute.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

from lemmata.lean import inspection
from lemmata.lean.checker import Checker
from lemmata.lean.inspection import Fingerprints, Wording
from lemmata.lean.names import as_source
from lemmata.lean.outline import Command, Constant, Declaration, Outliner
from lemmata.lean.verdict import Rejection

_DOCSTRING = re.compile(r"\s*/--.*?-/", re.S)
_PASSED_ON = re.compile(r"\s*\(attr\s*:=")
_FOR_USERS = ("simp", "elab_as_elim")
_SAMPLE = "Source.Statement"


def unwrapped(attribute: str) -> tuple[list[str], str]:
    """Returns what an attribute's `(attr := …)` lists, and the attribute without that and without its docstring."""
    attribute = _DOCSTRING.sub("", attribute)
    if not (found := _PASSED_ON.search(attribute)):
        return [], attribute
    listed, start, depth = [], found.end(), 0
    for position in range(found.end(), len(attribute)):
        character = attribute[position]
        if not depth and character in ",)":
            listed.append(attribute[start:position].strip())
            start = position + 1
            if character == ")":
                break
        depth += (character in "([{") - (character in ")]}")
    return listed, attribute[: found.start()] + attribute[start:]


def own_attributes(data: bytes, command: Command, declaration: Declaration) -> list[str]:
    """Returns a declaration's attributes without those that make a twin, but for what its users need of those."""
    makers = {derived.made_by for derived in command.derived}
    kept = []
    for span in declaration.attributes:
        text = data[slice(*span)].decode()
        kept += (
            [each for each in unwrapped(text)[0] if each.partition(" ")[0] in _FOR_USERS] if span in makers else [text]
        )
    return kept


def _stated(constant: Constant, name: str, wording: Wording, attributes: Sequence[str] = ()) -> str:
    doc = f"/-- {constant.doc.strip()} -/\n" if constant.doc.strip() else ""
    listed = ", ".join(filter(None, [constant.defeq, *attributes]))
    modifiers = (f"@[{listed}] " if listed else "") + ("protected " if constant.is_protected else "")
    universes = f".{{{', '.join(constant.universes)}}}" if constant.universes else ""
    return f"{wording.preface}{doc}{modifiers}theorem {name}{universes}{wording.signature} := by sorry"


def bodies(constant: Constant, name: str, wording: Wording | None, attribute: str, original: str) -> Iterator[str]:
    """Yields what may follow the header in the file of a theorem that has no text of its own, best first.

    For a twin, `attribute` is what makes it of `original`. For any other, it is empty.
    """

    def linking(attribute: str) -> str:
        word, *rest = _DOCSTRING.sub("", attribute).split(maxsplit=1)
        return f"attribute [{' '.join([word, 'existing', *rest])}] {original}"

    if attribute and wording:
        yield f"{_stated(constant, name, wording)}\n\n{linking(attribute)}"
        # Some attributes cannot be given to the original outside its own file.
        listed, bare = unwrapped(attribute)
        if listed:
            yield f"{_stated(constant, name, wording, listed)}\n\n{linking(bare)}"
    if attribute:
        yield f"attribute [{attribute}] {original}"
    if wording:
        yield _stated(constant, name, wording)


def fingerprints_of(constant: Constant, found: Fingerprints) -> list[str]:
    """Returns the fingerprints that a theorem's statement may have: its own, and that of its wording."""
    wording = found.wordings.get(constant.id)
    return [each for each in (found.hashes.get(constant.id), wording and wording.fingerprint) if each]


@dataclass(frozen=True)
class Twin:
    name: str
    fingerprints: list[str]
    bodies: list[str]

    def file(self, checker: Checker, original: str) -> str:
        """Returns the first text for its file that gives it the right type, given the original's module."""
        error = ""
        for body in self.bodies:
            text = f"import {as_source(original)}\n\n{body}\n"
            found = inspection.fingerprints(checker.machinery, inspection.job_for(checker, text), [self.name])
            if not (error := found.error) and found.hashes.get(self.name) in self.fingerprints:
                return text
        message = f"The twin `{self.name}` cannot be stated with its type in a file of its own. {error}".strip()
        raise Rejection("FAILED", "several_statements", message, False, self.name)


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
        assert derived.made_by
        attribute, original = data[slice(*derived.made_by)].decode(), constants[derived.original].name
        texts = bodies(constant, constant.name, found.wordings.get(constant.id), attribute, original)
        twins.append(Twin(constant.name, fingerprints_of(constant, found), list(texts)))
    [declaration] = command.declarations
    assert declaration.attribute_list
    start, stop = declaration.attribute_list
    if kept := own_attributes(data, command, declaration):
        return f"{data[:start].decode()}@[{', '.join(kept)}]{data[stop:].decode()}", twins
    return data[:start].decode() + data[stop:].decode().lstrip(), twins
