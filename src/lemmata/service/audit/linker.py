"""Has the judge link the built proofs, and write them out for other kernels."""

import os
import shutil
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from pathlib import Path

import msgspec

from lemmata.lean.engine import Stored, Timings
from lemmata.lean.judge import Judge
from lemmata.lean.library import Slice
from lemmata.lean.machinery import Machinery
from lemmata.lean.process import LeanProcess
from lemmata.lean.verdict import Rejection
from lemmata.sandbox.watchdog import Limits, Watchdog
from lemmata.service.audit.builder import Built
from lemmata.service.audit.kernels import BAD, GOOD, PROOF
from lemmata.service.audit.plan import Plan
from lemmata.service.core.lockfile import ProofLine


class LinkedGoal(msgspec.Struct):
    name: str
    type: str


class _ExportWatchdog(Watchdog):
    """Sets no limit on what is written. The judge runs no submitted code, and a whole proof may take gigabytes."""

    def breach(self) -> str | None:
        reason = super().breach()
        return None if reason == "scratch_full" else reason


def _drain(pipe: Path, target: Path) -> None:
    with pipe.open("rb") as source, target.open("wb") as file:
        shutil.copyfileobj(source, file)


@dataclass(frozen=True)
class Linker:
    machinery: Machinery
    plan: Plan
    built: dict[str, Built]
    stored: dict[str, Stored]
    library: Slice

    @property
    def limits(self) -> Limits:
        """Returns the limits for work on all the proofs together."""
        limits, memory_mb = self.machinery.limits, self.machinery.settings.audit_memory_mb
        return replace(limits, seconds=limits.seconds * (len(self.plan.to_link) + 1), memory_mb=memory_mb)

    def _judge(self) -> Judge:
        return Judge(self.machinery, self.limits, self.library, self.stored, Timings())

    def _steps(self, lines: list[ProofLine]) -> list[dict[str, object]]:
        return [
            {"target": p.target, "module": p.path, "disproof": p.disproof, "path": str(self.built[p.path].export)}
            for p in lines
        ]

    def link(self) -> tuple[list[LinkedGoal], list[str]]:
        """Returns the proved goals as the kernel has them, and the axioms that they rest on."""
        plan = self.plan
        steps, further = self._steps(plan.under_proved_goals), self._steps(plan.further)
        request = {"goals": plan.proved_goals, "steps": steps, "further": further}
        return self._judge().ask("link", tuple[list[LinkedGoal], list[str]], b"", request).value

    def can_import_beside(self, module: str) -> bool:
        """Returns whether the proofs' library and a further module have no name in common."""
        library = self.machinery.library.slice(sorted({*self.library.imports, module}))
        try:
            replace(self._judge(), library=library).ask("link", list, b"", {"goals": [], "steps": [], "further": []})
        except Rejection as rejection:
            if rejection.reason != "library_clash":
                raise
            return False
        return True

    def write_ndjson(self, folder: Path) -> None:
        """Writes the exports that kernels.py names."""
        judge = self._judge()
        with self.machinery.pool.process(judge.base(), Timings()) as process:
            process.watchdog = _ExportWatchdog(process.pid, process.scratch, self.limits)
            try:
                self._write_from(judge, process, folder)
            finally:
                # It holds all the terms, and the other kernels need that memory.
                process.kill()
                while process.is_alive():
                    time.sleep(0.01)

    def _write_from(self, judge: Judge, process: LeanProcess, folder: Path) -> None:
        # The sandbox limits the size of a file, so the proof comes through a pipe.
        os.mkfifo(pipe := process.scratch / PROOF)
        request = {"steps": self._steps(self.plan.to_link)}
        with ThreadPoolExecutor(1) as thread:
            drained = thread.submit(_drain, pipe, folder / PROOF)
            try:
                with pipe.open("wb"):  # so the reader sees an end even if the judge never writes
                    answer = judge.call(process, "write_ndjson", b"", request, [GOOD, BAD])
            except BaseException:
                process.kill()
                raise
            finally:
                drained.result()
        for name, content in judge.read(answer, type(None)).files.items():
            (folder / name).write_bytes(content)
