"""`export --format lean`: a Proved theorem as an ordinary Lake project, with a file for each theorem and definition."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from graphlib import CycleError, TopologicalSorter

import tomlkit

from lemmata import cancellation, wire
from lemmata.activity import doing
from lemmata.errors import Refused
from lemmata.graph.tasks import reached
from lemmata.layout import fold, path_of, slug_of_name
from lemmata.lean import inspection
from lemmata.lean.checker import Checker
from lemmata.lean.headers import with_imports
from lemmata.lean.names import as_source, quoted
from lemmata.lean.verdict import Rejection
from lemmata.service.core.project import Project
from lemmata.service.delivery.archive import Archive, Proof, Theorem, references
from lemmata.service.delivery.filling import Site, Unfit, insertion
from lemmata.service.delivery.lake_project import lakefile_of, supporting_files
from lemmata.service.importing.outlines import Reader, Sent, reading
from lemmata.service.importing.source import Source
from lemmata.service.importing.writer import Edit, edited
from lemmata.store import origin_queries
from lemmata.store.tables import Module

_ADVICE = (
    "In one project each file also gets the instances, simp lemmas, notation and names of the proofs beneath it, which "
    "it did not have when it was judged. `lemmata release` works whatever the proofs declare."
)


@dataclass(frozen=True)
class _File:
    """What a registered module becomes."""

    imports: list[str]
    """Registered modules and the library's."""
    proof: Proof | None = None

    @property
    def is_whole(self) -> bool:
        """Whether the proof's own file must be taken, since one command in it makes several theorems."""
        return self.proof is not None and (self.proof.main.piece.is_mutual or not self.proof.main.declaration)


def _library_name(theorem: str) -> str:
    words = re.findall(r"[A-Za-z][A-Za-z0-9]*", theorem)
    return "".join(word[0].upper() + word[1:] for word in words)[:60] + "Proof"


def _with_edits(source: Source, edits: Iterable[Edit]) -> str:
    return edited(source.pieces[0], 0, len(source.data), edits).rstrip() + "\n"


def _docstring(statement: Theorem, row: Module) -> list[Edit]:
    """Returns the edit that makes a statement's description its docstring, if the two differ."""
    declaration, words = statement.declaration, (row.prose or row.title).strip()
    if not (declaration and words) or words == statement.constant.doc.strip():
        return []
    words = words.replace("-/", "- /").replace("/-", "/ -")
    return [(declaration.start, declaration.after_doc, f"/-- {words} -/\n")]


class _Exporter:
    def __init__(self, project: Project, checker: Checker, reader: Reader, root: Module) -> None:
        self._checker, self._reader, self._root = checker, reader, root
        self._archive = Archive(project, checker, reader.outliner)
        self._rows = self._archive.rows
        self._files: dict[str, _File] = {}
        self._names: dict[str, str] = {}
        """The exported module for each registered one."""
        self._taken: set[str] = set()
        self._dropped: set[tuple[str, str]] = set()
        """The definitions that rest on a statement with no proof."""

    def _beneath(self, module: str) -> list[str]:
        row = self._rows[module]
        children = [child for proof in self._archive.complete(row)[:1] for child in proof.details["child_modules"]]
        return [name for name in (*row.imports, *children) if name in self._rows]

    def _choose(self, module: str, above: tuple[str, ...]) -> bool:
        """Chooses proofs for a module and all beneath it, and returns whether that can be done without a circle."""
        if module in self._files or module in above:
            return module not in above
        row, archive, above = self._rows[module], self._archive, (*above, module)
        if row.kind == "definition":
            if not set(above).isdisjoint(self._checker.modules.scope(tuple(row.imports)).names):
                return False
            self._files[module] = _File(list(self._available(row.imports, above)))
            return True
        for submission in archive.complete(row):
            if all(self._choose(child, above) for child in submission.details["child_modules"]):
                proof = archive.proof(row, submission)
                used = {*proof.children, *(name for name, _ in references(proof.pieces))}
                imports = [*self._available(proof.main.piece.source.imports, above, used), *proof.children]
                if not _File([], proof).is_whole:
                    imports = [*self._available(row.imports, above), *imports]
                self._files[module] = _File(list(dict.fromkeys(imports)), proof)
                return True
        return False

    def _available(self, imports: Iterable[str], above: tuple[str, ...], used: set[str] | None = None) -> Iterator[str]:
        """Yields these imports. A statement that has no proof, or is not `used`, gives way to what it imports."""
        for module in imports:
            if not (row := self._rows.get(module)):
                yield module
                continue
            is_idle = (
                used is not None
                and row.kind == "problem"
                and module not in used
                and "@[" not in self._archive.text(row)
            )
            if not is_idle and self._choose(module, above):
                yield module
            else:
                yield from self._available(row.imports, above, used)

    def _order(self) -> list[str]:
        """Names the files, and returns the registered modules that get one, each after those that it imports."""
        stands_for = {module: module for module in self._files}
        by_name = {self._rows[module].name: module for module, file in self._files.items() if file.proof}
        for module, file in self._files.items():
            if file.is_whole and file.proof and stands_for[module] == module:
                made = (constant.name for piece in file.proof.pieces for constant in piece.written)
                stands_for |= {by_name[name]: module for name in made if name in by_name}
        imports = {m: [stands_for[i] for i in file.imports if i in stands_for] for m, file in self._files.items()}
        needed = reached([stands_for[self._root.module]], imports.__getitem__)
        try:
            order = list(TopologicalSorter({module: imports[module] for module in needed}).static_order())
        except CycleError as error:
            raise Refused(f"These files would import each other: {', '.join(error.args[1][1:])}. {_ADVICE}") from None
        used: set[str] = set()
        for module in order:
            row = self._rows[module]
            folder = "Theorems" if row.kind == "problem" else "Definitions"
            name = f"{_library_name(self._root.name)}.{folder}.{slug_of_name(row.name)}"
            while fold(name) in used:
                name += "_"
            used.add(fold(name))
            self._names[module] = name
        self._names |= {module: self._names[other] for module, other in stands_for.items() if other in self._names}
        return order

    def _bodies(self, module: str) -> Iterator[str]:
        """Yields the texts that a module's file may have, best first, with their old imports."""
        row, file = self._rows[module], self._files[module]
        if not file.proof:
            yield self._definitions(row)
        elif file.is_whole:
            source = file.proof.main.piece.source
            extra = [p for p in source.pieces if any(constant.name == "solution" for constant in p.written)]
            yield _with_edits(source, [(piece.start, piece.stop, "") for piece in extra])
        else:
            statement = self._archive.statement(row)
            for as_lemma in (False, True):
                filling = Site(statement.piece, self._taken, lambda _: None).fill(statement, file.proof, as_lemma)
                edits = [*insertion(statement.piece, filling.before), *filling.edits(statement)]
                yield _with_edits(statement.piece.source, [*edits, *_docstring(statement, row)])

    def _definitions(self, row: Module) -> str:
        beneath = self._checker.modules.scope(tuple(row.imports)).names
        if all(module in self._files for module in beneath):
            return self._archive.text(row)
        source, lost, edits = self._archive.source(row), set[str](), []
        for piece in source.pieces:
            command = piece.command
            own = {*(id for c in command.constants for id in c.uses), *(m.constant for m in command.mentions)}
            if own & lost or any(m not in self._files or (m, name) in self._dropped for m, name in references([piece])):
                lost.update(constant.id for constant in command.constants)
                self._dropped.update((row.module, constant.kernel_name) for constant in command.constants)
                edits.append((piece.start, piece.stop, ""))
        return _with_edits(source, edits)

    def _with_header(self, module: str, text: str) -> str:
        """Returns a text with the imports of the module's exported file in place of its own."""
        imports = list(dict.fromkeys(self._names.get(name, name) for name in self._files[module].imports))
        imports.sort(key=lambda name: name in self._names.values())  # the library first
        own = self._checker.header(text).imports
        lines = "|".join(re.escape(form) for name in own if name in self._rows for form in (as_source(name), name))
        text = re.sub(rf"(?m)^(\w+ )*import (all )?({lines})[ \t]*(--.*)?\n", "", text).lstrip("\n") if lines else text
        missing = [name for name in imports if name not in own and name != self._names[module]]
        return with_imports(self._checker.machinery.pool, text, missing)

    def _build(self, module: str) -> wire.Upload:
        name, faults = self._names[module], []
        try:
            for body in self._bodies(module):
                cancellation.check()
                text = self._with_header(module, body)
                file = wire.ImportFile(name, path_of(name), text)
                built = self._reader.build(Sent(file, text, self._checker.header(text)))
                if not (fault := self._fault(module, built)):
                    return wire.Upload(file.path, text)
                faults.append(fault)
        except (Unfit, Rejection) as error:
            faults.append(f" {error.message if isinstance(error, Unfit) else error.text}")
        proof = self._files[module].proof
        place = proof.submission.path if proof else path_of(module)
        raise Refused(
            f"`{self._rows[module].name}`, from {place}, does not build in one project with the rest. "
            f"{path_of(name)}:{faults[0]}\n{_ADVICE}"
        )

    def _fault(self, module: str, built: Source) -> str:
        """Returns the first thing that is wrong with an exported file, after its line."""
        for piece in built.pieces:
            if piece.command.error:
                return piece.command.error
            if piece.is_assumed:
                return f"{piece.command.line}: It has a `sorry` or an axiom."
        if self._names[module] == self._names[self._root.module]:
            name, checker = self._root.name, self._checker
            job = inspection.job_for(checker, f"import {quoted(self._root.module)}")
            due = inspection.fingerprints(checker.machinery, job, [name]).hashes.get(name)
            if not due or built.fingerprints.hashes.get(f"{built.module}/{name}") != due:
                return f" There `{name}` would state something else."
        return ""

    def run(self) -> tuple[list[wire.Upload], Sequence[str], int]:
        """Returns the Lean files, the modules of the library that they import, and the number of theorems."""
        # From the bottom up, so that a long chain needs no deep recursion.
        for module in reversed(reached([self._root.module], self._beneath)):
            self._choose(module, ())
        if self._root.module not in self._files:
            raise Refused(f"`{self._root.name}` is not Proved. `lemmata leaves {self._root.name}` lists what is open.")
        order, files = self._order(), []
        self._taken = {self._rows[module].name.rpartition(".")[2] for module in self._files}
        with doing("Building the exported files", len(order)) as activity:
            for module in order:
                files.append(self._build(module))
                activity.done += 1
        top = f"import {as_source(self._names[self._root.module])}\n"
        files.append(wire.Upload(path_of(_library_name(self._root.name)), top))
        library = [name for module in order for name in self._files[module].imports if name not in self._rows]
        return files, library, sum(self._rows[module].kind == "problem" for module in self._names)


def export(project: Project, request: wire.LeanExportRequest) -> wire.LeanProject:
    with project.reading() as session:
        root = project.theorem(session, request.theorem)
        placeholders = origin_queries.placeholders_under(session, root)
    name = _library_name(root.name)
    with project.lean.checker() as checker:
        lakefile = wire.Upload("lakefile.toml", tomlkit.dumps(lakefile_of(name, checker.machinery)))
        with reading(project, checker, wire.ImportRequest([], lakefile)) as reader:
            files, library, theorems = _Exporter(project, checker, reader, root).run()
        files += supporting_files(project.workspace.root, name, checker.machinery, library)
    warnings = [f"It rests on the placeholder `{each}`, which is opaque in the export." for each in placeholders]
    return wire.LeanProject(files, theorems, warnings)
