"""Lean's view of someone's own files: their commands, what each declares, and what each needs."""

import tomllib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Literal

import msgspec

from lemmata.errors import BadInput
from lemmata.files import write_atomically
from lemmata.lean import inspection
from lemmata.lean.checker import Checker
from lemmata.lean.elaboration import Trace
from lemmata.lean.engine import ABOUT, MODULE_PARTS, About, Job, Stored, Timings
from lemmata.lean.host import Base
from lemmata.lean.imports import Header, Import
from lemmata.lean.lakefile import Option
from lemmata.lean.machinery import Machinery
from lemmata.lean.names import quoted

Span = tuple[int, int]
"""All positions are offsets into the file's bytes."""


class _Model(msgspec.Struct, frozen=True, rename="camel"):
    pass


class Constant(_Model, frozen=True):
    id: str
    """Its module, a slash, and its name in the kernel."""
    name: str
    """As its author would write it."""
    parts: list[str]
    universes: list[str]
    is_private: bool
    generated: bool
    """Whether Lean makes it wherever it is needed, as it does `match_1` and `eq_1`."""
    is_fact: bool
    """A theorem, or an axiom that is a proposition."""
    is_axiom: bool
    is_protected: bool
    is_nonempty: bool
    """For a definition with a `sorry`: whether an instance shows that its type has a value."""
    doc: str
    holds_sorry: bool
    type_holds_sorry: bool
    defeq: str
    """The attribute that a proof by `rfl` has earned it."""
    type_uses: list[str]
    uses: list[str]
    """Neither list has the library's constants."""

    @property
    def kernel_name(self) -> str:
        return self.id.partition("/")[2]


class Declaration(_Model, frozen=True):
    constant: str
    start: int
    stop: int
    after_doc: int
    attribute_list: Span | None
    """From `@[` to `]`."""
    attributes: list[Span]
    body: int
    """Where it starts after its modifiers."""
    keyword: Span
    name: Span
    """If it has none, empty and where one would stand."""
    signature_end: int | None
    value: int | None
    """Where its `:=`, its `where` or its first alternative starts."""
    binders: list[str]
    """The variables that are in scope there, each as an argument to write."""
    instance_attribute: str
    """For an instance, the attribute that would make it one."""
    local_attributes: list[str]

    @property
    def is_named(self) -> bool:
        return self.name[0] < self.name[1]


class Derived(_Model, frozen=True):
    """A theorem that has no declaration of its own: a twin, or what a macro with its own syntax has made."""

    constant: str
    original: str
    """For a twin, the constant that it is a copy of."""
    made_by: Span | None
    """For a twin, the attribute."""


class Mention(_Model, frozen=True):
    constant: str
    stop: int
    spelled: bool
    """Whether the text before `stop` is the last part of its name."""


class Command(_Model, frozen=True):
    role: Literal["open", "close", "context", "content", "prose", "example", "query"]
    """`open` and `close` are of sections and namespaces. The effect of `context` ends with its section."""
    start: int
    core: int
    """Where it starts after any `open ... in`, or a macro that takes a declaration."""
    stop: int
    line: int
    scopes: list[str]
    """The names of the sections that are open after it, outermost first."""
    opens: list[str]
    included: list[str]
    """The variables that `include` has put into every theorem."""
    words: str
    """A hash of its tokens, without comments and docstrings."""
    signature_words: str
    """The same without the values of its declarations."""
    guards: list[Span]
    """Each `#guard_msgs in` before it."""
    error: str
    privates: list[Span]
    publics: list[Span]
    """The words that matter only in a `module` file."""
    constants: list[Constant]
    declarations: list[Declaration]
    derived: list[Derived]
    mentions: list[Mention]


class Outline(_Model, frozen=True):
    header: Span
    commands: list[Command]


@dataclass(frozen=True)
class _Built:
    stored: Stored
    loads: tuple[str, ...]
    """What importing it loads, in order: outlined files, and the other modules that they import."""


class Outliner:
    """Compiles files that import each other, into `folder`, which the sandbox must be able to read."""

    def __init__(self, checker: Checker, folder: Path) -> None:
        self._checker, self._folder = checker, folder
        self._built: dict[str, _Built] = {}

    def outline(self, module: str, text: str, header: Header, options: Sequence[Option]) -> Outline:
        job = self._job(module, text, header, options)
        names = {f"module{suffix}": suffix for suffix in MODULE_PARTS}
        answer = inspection.ask(self._checker.machinery, job, "outline", Outline, list(names))
        self.take(
            module, header, {suffix: answer.files[name] for name, suffix in names.items() if name in answer.files}
        )
        return answer.value

    def take(self, module: str, header: Header, parts: Mapping[str, bytes]) -> None:
        """Takes the compiled parts of a file, for the files that import it."""
        stored = Stored(self._folder / module, tuple(parts))
        stored.folder.mkdir(exist_ok=True)
        for suffix, content in parts.items():
            write_atomically(stored.part(suffix), content, durably=False)  # a process may have mapped the last
        (stored.folder / ABOUT).write_bytes(msgspec.json.encode(About(header)))
        self._built[module] = _Built(stored, (*self._loads(header.imports), module))

    def parts(self, module: str) -> dict[str, bytes]:
        stored = self._built[module].stored
        return {suffix: stored.part(suffix).read_bytes() for suffix in stored.parts}

    def forget(self, module: str) -> None:
        """Has the files that follow take this module from the library."""
        self._built.pop(module, None)

    def fingerprints(
        self, module: str, deep: Sequence[Constant], shallow: Sequence[Constant] = (), worded: Sequence[Constant] = ()
    ) -> inspection.Fingerprints:
        """Returns the constants' hashes and wordings, by id.

        They are taken from outside the file, where a `module` hides no definition.
        """
        if not (deep or shallow):
            return inspection.Fingerprints("", {})
        names = ([constant.kernel_name for constant in each] for each in ([*deep, *shallow], shallow, worded))
        job = self._job("Solutions.Original", f"import {quoted(module)}", Header((Import(module),)), ())
        found = inspection.fingerprints(self._checker.machinery, job, *names)
        ids = {constant.kernel_name: constant.id for constant in (*deep, *shallow)}
        return inspection.Fingerprints(
            found.error,
            {id: found.hashes[name] for name, id in ids.items() if name in found.hashes},
            {id: found.wordings[name] for name, id in ids.items() if name in found.wordings},
        )

    def _loads(self, imports: Sequence[str]) -> list[str]:
        return list(dict.fromkeys(m for i in imports for m in (self._built[i].loads if i in self._built else [i])))

    def _job(self, module: str, text: str, header: Header, options: Sequence[Option]) -> Job:
        loads, modules = self._loads(header.imports), self._checker.modules
        scope = modules.scope(tuple(m for m in loads if m not in self._built))
        stored = modules.stored(scope, Trace()) | {m: self._built[m].stored for m in loads if m in self._built}
        compiling = replace(self._checker.machinery.library.options["Theorems"], options=tuple(options))
        return Job(module, text, header, scope, stored, compiling, True, Timings(), is_passing=True)


def read_foreign_lakefile(machinery: Machinery, name: str, text: str) -> dict[str, Any]:
    """Parses another project's lakefile. A `lakefile.lean` is code, so Lake translates it in the sandbox."""
    if name.endswith(".lean"):
        with machinery.pool.process(Base("elaborator"), Timings()) as process:
            (process.scratch / "lakefile.lean").write_bytes(text.encode())
            lake = str(machinery.runtime.toolchain.prefix / "bin/lake")
            done = process.run([lake, "--no-ansi", "translate-config", "toml", "out"], machinery.limits, ["out"])
            if "out" not in done.files:
                raise BadInput(f"Lake cannot read lakefile.lean:\n{process.output.decode(errors='replace')[-2000:]}")
        text = done.files["out"].decode(errors="replace")
    try:
        return tomllib.loads(text)
    except tomllib.TOMLDecodeError as error:
        raise BadInput(f"The project's lakefile is not valid TOML: {error}") from None
