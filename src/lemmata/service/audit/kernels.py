"""Has other kernels check the linked proof, in the sandbox. They read it in lean4export's NDJSON."""

import hashlib
import os
import shlex
import shutil
import signal
from dataclasses import dataclass
from pathlib import Path

import msgspec

from lemmata.errors import BadInput
from lemmata.files import remove_tree
from lemmata.sandbox.shell import Cell, Ended
from lemmata.sandbox.watchdog import Limits
from lemmata.settings import KERNELS
from lemmata.wire import KernelOutcome, KernelRun

PERMITTED_AXIOMS = ["propext", "Quot.sound", "Classical.choice"]
GOOD, BAD, PROOF = "good", "bad", "proof"
"""The exports that the judge writes: two to try a kernel on, and the linked proof."""
_BUNDLED = {"nanoda_bin": (), "lean4lean": ("--import",), "con-leche": (), "con-ron": ()}
"""The other kernels that come with Lean from 4.35 on, with the arguments that Lake gives them."""
_LEANS_OWN = ("leanchecker", "lean4checker")
"""Programs whose names start with these run Lean's own kernel, so they share its bugs."""
_REFUSED, _DECLINED = 1, 2
"""Exit codes, by the convention of the Lean Kernel Arena."""
_FROM_THE_SHELL = 126
"""From this exit code on, the program could not be run, or a signal ended it."""
_QUOTED_BYTES = 2000


@dataclass(frozen=True)
class Kernel:
    program: Path
    arguments: tuple[str, ...] = ()

    @property
    def name(self) -> str:
        return self.program.name.removesuffix("_bin")


def bundled_kernels(toolchain: Path) -> list[Kernel]:
    kernels = [Kernel(toolchain / "bin" / name, arguments) for name, arguments in _BUNDLED.items()]
    return [kernel for kernel in kernels if kernel.program.is_file()]


def named_kernels() -> list[Kernel]:
    """Returns the kernels that the machine's owner has named. A workspace cannot name one."""
    kernels = []
    for command in filter(str.strip, os.environ.get(KERNELS, "").split(os.pathsep)):
        try:
            program, *arguments = shlex.split(command)
        except ValueError as error:
            raise BadInput(f"{KERNELS} has `{command}`, which is not a command: {error}.") from None
        # A relative path would be looked for in the checkout, which may come from anyone.
        if not os.path.isabs(found := shutil.which(program) or ""):
            raise BadInput(f"{KERNELS} names `{program}`, which is neither on PATH nor the full path of a program.")
        if Path(found).name.startswith(_LEANS_OWN):
            raise BadInput(f"{KERNELS} names `{program}`, which is Lean's own kernel and not a second. Remove it.")
        kernels.append(Kernel(Path(found), tuple(arguments)))
    return kernels


def _ending(ended: Ended) -> str:
    """Returns how a run ended, and the last of its output."""
    if ended.exit_code is None:
        how = f"It was stopped at a limit: {ended.breach}."
    elif (number := ended.exit_code - 128) in signal.valid_signals():
        how = f"A signal ended it: {signal.strsignal(number)}."
    else:
        how = f"It exited with {ended.exit_code}."
    return f"{how}\n{ended.output.decode(errors='replace')}".strip()


@dataclass(frozen=True)
class KernelRunner:
    folder: Path
    """It holds the exports."""
    toolchain: Path
    limits: Limits
    threads: int

    def check(self, kernel: Kernel) -> KernelRun:
        with kernel.program.open("rb") as program:
            sha256 = hashlib.file_digest(program, "sha256").hexdigest()
        return KernelRun(kernel.name, *self._outcome(kernel), sha256)

    def _outcome(self, kernel: Kernel) -> tuple[KernelOutcome, str]:
        if (good := self._run(kernel, GOOD)).exit_code != 0:
            return "unusable", f"It did not pass a good export. {_ending(good)}"
        bad = self._run(kernel, BAD)
        if not bad.exit_code or bad.exit_code == _DECLINED or bad.exit_code >= _FROM_THE_SHELL:
            return "unusable", f"It did not refuse a bad export. {_ending(bad)}"
        ended = self._run(kernel, PROOF)
        if ended.exit_code == 0:
            return "agreed", ""
        # Not all keep to the convention: nanoda refuses with the code of a panic.
        if ended.exit_code in (_REFUSED, bad.exit_code):
            return "refused", _ending(ended)
        return "declined" if ended.exit_code == _DECLINED else "crashed", _ending(ended)

    def _run(self, kernel: Kernel, export: str) -> Ended:
        words = [str(kernel.program), *kernel.arguments]
        tools = [str(self.toolchain), *filter(os.path.isabs, words)]
        # A refusal may quote terms of any size. A limit on the output would turn it into a crash.
        cell = Cell(self.folder, tools, closed_ports=(), tail_bytes=_QUOTED_BYTES)
        remove_tree(cell.scratch)
        for name in ("home", "tmp"):
            (cell.scratch / name).mkdir(parents=True)
        given = self._nanoda_settings(export) if kernel.name.startswith("nanoda") else self.folder / export
        return cell.run(
            shlex.join([*words, str(given)]), cell.scratch, {"LEAN_ABORT_ON_PANIC": "1"}, False, self.limits
        )

    def _nanoda_settings(self, export: str) -> Path:
        """Writes the file that nanoda takes in place of an export."""
        settings = {
            "export_file_path": str(self.folder / export),
            "use_stdin": False,
            "permitted_axioms": PERMITTED_AXIOMS,
            "unpermitted_axiom_hard_error": True,
            "nat_extension": True,
            "string_extension": True,
            "num_threads": self.threads,
        }
        file = self.folder / "nanoda.json"
        file.write_bytes(msgspec.json.encode(settings))
        return file
