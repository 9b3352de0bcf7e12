"""The reference engine: `lake build` of the file, in a scratch project of its own."""

import re
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import tomlkit

from lemmata import case_clashes
from lemmata.layout import path_of
from lemmata.lean.engine import EXPORT, MODULE_PARTS, Description, Elaborated, Job, Stored, quoted_imports
from lemmata.lean.host import Base
from lemmata.lean.imports import Header, Import
from lemmata.lean.launcher import HostDied
from lemmata.lean.layering import bare_base, exact_base, layered_base
from lemmata.lean.machinery import Machinery
from lemmata.lean.names import quoted
from lemmata.lean.process import Answer, LeanError
from lemmata.sandbox.watchdog import Limits
from lemmata.wire import Message

_BUILD = Path(".lake/build/lib/lean")
# From Lean 4.34, Lake does not mention the code 1, which follows an ordinary error.
_ABNORMAL_END = re.compile(r"^error: Lean exited with code (?!1$)", re.M)
_LOG_ENTRY = re.compile(r"^(?=(?:error|warning|info|trace): |Some required targets |Build completed )", re.M)


def _compiled(module: str) -> Path:
    return _BUILD / path_of(module).removesuffix(".lean")


def _lakefile(job: Job) -> str:
    arguments = [*job.options.arguments, *(f"--load-dynlib={path}" for path in job.scope.library.dynlibs)]
    for path, function in job.plugins:
        arguments.append(f"--plugin={path}={function}" if function else f"--plugin={path}")
    library = {
        "name": "Candidate",
        "roots": [quoted(job.module)],
        "leanOptions": [list(option) for option in job.options.options],
        "moreLeanArgs": arguments,
    }
    return tomlkit.dumps({"name": job.options.package, "defaultTargets": ["Candidate"], "lean_lib": [library]})


def _lay_out(project: Path, job: Job) -> None:
    """Writes a project in which Lake builds the one file. Lean finds its imports as links in the build folder."""
    case_clashes.require_apart(project, [path_of(module) for module in (job.module, *job.stored)])
    source = project / path_of(job.module)
    source.parent.mkdir()
    source.write_bytes(job.text.encode())
    (project / "lakefile.toml").write_text(_lakefile(job))
    links = {
        _BUILD / f"{root.name}{s}": Path(f"{root}{s}") for root in job.scope.library.roots for s in ("", *MODULE_PARTS)
    }
    for module, stored in job.stored.items():
        links |= {Path(f"{_compiled(module)}{suffix}"): stored.part(suffix) for suffix in stored.parts}
    for link, target in links.items():
        if target.exists():
            (project / link).parent.mkdir(parents=True, exist_ok=True)
            (project / link).symlink_to(target)


def _messages(log: str, module: str) -> list[Message]:
    located = re.compile(rf"(error|warning|info): {re.escape(path_of(module))}:(\d{{1,9}}):(\d{{1,9}}): (.*)", re.S)
    matches = filter(None, map(located.match, _LOG_ENTRY.split(log)))
    return [Message(m[1], int(m[2]), int(m[3]), m[4].strip()) for m in matches]  # type: ignore[arg-type]


def _cause(log: str) -> str:
    """Returns how Lean ended and what it said last, without Lake's progress and its trace of the command line."""
    entries = (entry for entry in _LOG_ENTRY.split(log) if entry.startswith(("error: ", "info: stderr:")))
    said = [entry.partition(": ")[2].removeprefix("stderr:").strip() for entry in entries]
    return "\n".join(text for text in said if text != "build failed") or log


def _describe(machinery: Machinery, job: Job, parts: dict[str, bytes], limits: Limits) -> Answer[Description]:
    """Turns what Lake built into an export. That means mapping the file, so this too is sandboxed."""
    line = Import(job.module, import_all=job.header.is_module)

    def describe(base: Base | None) -> Answer[Description]:
        with machinery.pool.process(base or bare_base(job), job.timings) as process, job.timings.phase("export"):
            built = Stored(process.scratch, tuple(parts))
            for suffix, content in parts.items():
                built.part(suffix).write_bytes(content)
            if base is None:
                whole = replace(
                    job, header=Header((line,), job.header.is_module), stored=job.stored | {job.module: built}
                )
                exact_base(whole).import_into(process, machinery.pool.search_path(), limits)
            return process.call(
                "describe", Description, limits, [EXPORT], setup=job.setup(built), imports=quoted_imports([line])
            )

    if machinery.runtime.has("graft"):
        with suppress(LeanError, HostDied):
            return describe(machinery.indexes.base_for(layered_base(job, machinery.graph)))
    return describe(None)


def elaborate(machinery: Machinery, job: Job, limits: Limits) -> Elaborated:
    suffixes = {f"{_compiled(job.module)}{suffix}": suffix for suffix in MODULE_PARTS}
    with machinery.pool.process(bare_base(job), job.timings) as process, job.timings.phase("elaborate"):
        _lay_out(process.scratch, job)
        command = [str(machinery.runtime.toolchain.prefix / "bin/lake"), "build", "--no-ansi", "--no-cache"]
        built = process.run(command, limits, list(suffixes))
        log = process.output.decode(errors="replace")
        messages = _messages(log, job.module)
        if built.value:
            if built.value == 1 and not _ABNORMAL_END.search(log) and any(m.severity == "error" for m in messages):
                return Elaborated("lake", messages)
            raise process.crash(_cause(log))
    parts = {suffix: built.files[name] for name, suffix in suffixes.items() if name in built.files}
    described = _describe(machinery, job, parts, limits)
    return Elaborated("lake", messages, described.value, described.files.get(EXPORT, b""), parts)
