"""The use cases of `import`."""

from pathlib import Path
from tempfile import TemporaryDirectory

from lemmata import cancellation, wire
from lemmata.activity import doing
from lemmata.layout import without_bom
from lemmata.lean.outline import Outliner
from lemmata.lean.verdict import Rejection
from lemmata.service.core.project import Project
from lemmata.service.core.runner import Runner
from lemmata.service.importing.carrier import Carrier
from lemmata.service.importing.outlines import Reader
from lemmata.service.importing.plan import Plan
from lemmata.service.importing.registrar import Registrar
from lemmata.store.tables import User


def imports_of(project: Project, files: list[wire.Upload]) -> list[list[str]]:
    """Returns each file's imports. A header that Lean cannot read has none, and its error shows on importing it."""
    found = []
    with project.lean.checker() as checker:
        for file in files:
            cancellation.check()
            try:
                found.append(list(checker.header(without_bom(file.content.encode()).decode()).imports))
            except Rejection:
                found.append([])
    return found


def import_sources(project: Project, runner: Runner, author: User, request: wire.ImportRequest) -> wire.Imported:
    for file in request.files:
        project.require_size(file.content.encode(), file.path)
    with project.lean.checker() as checker, TemporaryDirectory(dir=checker.machinery.compiled) as folder:
        outliner, registrar = Outliner(checker, Path(folder)), Registrar(project, checker, author)
        reader = Reader(checker, outliner, request.lakefile)
        sources = reader.read(request.files)
        plan = Plan(sources, lambda module: found.name if (found := registrar.occupant(module)) else None)
        total = sum(piece.command.role == "content" for source in sources for piece in source.pieces)
        with doing("Registering definitions and statements", total) as activity:
            carrier = Carrier(project, checker, runner, author, plan, activity)
            for source in sources:
                theorems = [c for piece in source.pieces if piece in plan.theorems for _, c in piece.declared]
                try:
                    originals = outliner.fingerprints(source.module, theorems) if theorems else {}
                except Rejection:
                    originals = {}
                carrier.carry(source, originals)
    items = reader.lost + carrier.report.items(project)
    return wire.Imported.of(sorted(items, key=lambda item: (item.file, item.line)))
