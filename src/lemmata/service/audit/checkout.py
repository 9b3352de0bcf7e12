"""The workspace as git holds it: the lock, and the files that it lists."""

from lemmata import case_clashes
from lemmata.errors import BadInput
from lemmata.layout import Workspace, decode, module_at, path_of, spellings
from lemmata.service.core.lockfile import DefinitionLine, Line, ProofLine, StatementLine, digest_of, read_lock
from lemmata.wire import AuditFailure


class AuditFailed(Exception):
    def __init__(self, *failures: AuditFailure) -> None:
        self.failures = list(failures)


class Checkout:
    def __init__(self, workspace: Workspace) -> None:
        self._root = workspace.root
        self.lines = read_lock(workspace.lock_file)
        case_clashes.require_apart(self._root, self.lines)
        self.modules = {module_at(line.path): line for line in self.lines.values() if isinstance(line, DefinitionLine)}
        self.statements = [module for module, line in self.modules.items() if isinstance(line, StatementLine)]
        self.proofs = [line for line in self.lines.values() if isinstance(line, ProofLine) and not line.stale]
        self.latest: dict[str, str] = {}
        """The module of each theorem's latest version, by its name."""
        for module in sorted(self.statements, key=lambda module: self.modules[module].replaced_by is not None):
            self.latest.setdefault(self.modules[module].name, module)

    def statement(self, reference: str) -> str:
        """Returns the module of a theorem. A name means its latest version."""
        for name in spellings(reference):
            if name in self.latest:
                return self.latest[name]
            for module in self.statements:
                if name in (self.modules[module].id, module):
                    return module
        raise BadInput(f"lemmata.lock lists no theorem `{reference}`.")

    def text(self, line: Line) -> str:
        """Reads a file. It is checked against the lock each time, so that nothing can be slipped in afterwards."""
        try:
            content = (self._root / line.path).read_bytes()
        except OSError as error:
            raise AuditFailed(AuditFailure(line.path, "missing", f"It cannot be read: {error.strerror}.")) from None
        if digest_of(content) != line.sha256:
            raise AuditFailed(AuditFailure(line.path, "edited", "It is not the file that lemmata.lock records."))
        return decode(content, line.path)

    def verify(self) -> None:
        failures = []
        for line in self.lines.values():
            try:
                self.text(line)
            except AuditFailed as failed:
                failures += failed.failures
        statements = set(self.statements)
        for proof in self.proofs:
            if unknown := [module for module in (proof.target, *proof.children) if module not in statements]:
                failures.append(AuditFailure(proof.path, "not_in_lock", f"lemmata.lock has no {path_of(unknown[0])}."))
        if failures:
            raise AuditFailed(*failures)
