"""The reference engine: `lake build` of the file, in a scratch project of its own."""

import re
from pathlib import Path

import msgspec
import tomlkit

from lemmata.layout import path_of
from lemmata.lean.engine import EXPORT, MODULE_PARTS, Description, Elaborated, Job, Stored
from lemmata.lean.host import Base
from lemmata.lean.names import quoted
from lemmata.lean.pool import Pool
from lemmata.lean.toolchain import Toolchain
from lemmata.lean.warm_engine import bare_base, on_best_host
from lemmata.lean.watchdog import Limits
from lemmata.lean.worker import Answer
from lemmata.wire import Message

_BUILD = Path(".lake/build/lib/lean")
_LOG_ENTRY = re.compile(r"^(?=(?:error|warning|info|trace): |Some required targets |Build completed )", re.M)


def _compiled(module: str) -> Path:
    return _BUILD / path_of(module).removesuffix(".lean")


def _lakefile(job: Job) -> str:
    arguments = [*job.options.arguments, *(f"--load-dynlib={path}" for path in job.scope.library.dynlibs)]
    for plugin in map(msgspec.json.decode, job.scope.library.plugins):
        path, function = (plugin, None) if isinstance(plugin, str) else (plugin["path"], plugin.get("initFn"))
        arguments.append(f"--plugin={path}={function}" if function else f"--plugin={path}")
    library = {
        "name": "Candidate",
        "roots": [quoted(job.module)],
        "leanOptions": [list(option) for option in job.options.options],
        "moreLeanArgs": arguments,
    }
    return tomlkit.dumps({"name": job.options.package, "defaultTargets": ["Candidate"], "lean_lib": [library]})


def _lay_out(project: Path, job: Job) -> None:
    """Lake builds the one file. Lean finds its imports as links in the build folder."""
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


def _describe(pool: Pool, base: Base, job: Job, parts: dict[str, bytes], limits: Limits) -> Answer[Description]:
    """Turns what Lake built into an export. That means mapping the file, so this too is sandboxed."""
    with pool.worker(base, job.timings) as worker, job.timings.phase("export"):
        built = Stored(worker.scratch, tuple(parts))
        for suffix, content in parts.items():
            built.part(suffix).write_bytes(content)
        setup = job.setup(built.artifacts)
        return worker.call("describe", Description, limits, [EXPORT], setup=setup, isModule=job.is_module)


def elaborate(pool: Pool, toolchain: Toolchain, job: Job, limits: Limits) -> Elaborated:
    suffixes = {f"{_compiled(job.module)}{suffix}": suffix for suffix in MODULE_PARTS}
    with pool.worker(bare_base(job), job.timings) as worker, job.timings.phase("elaborate"):
        _lay_out(worker.scratch, job)
        command = [str(toolchain.prefix / "bin/lake"), "build", "--no-ansi", "--no-cache"]
        built = worker.run(command, limits, list(suffixes))
        log = worker.output.decode(errors="replace")
        messages = _messages(log, job.module)
        if built.value:
            if "\nerror: Lean exited with code 1\n" in log and any(m.severity == "error" for m in messages):
                return Elaborated("lake", messages)
            raise worker.crash()
    parts = {suffix: built.files[name] for name, suffix in suffixes.items() if name in built.files}
    described = on_best_host(job, lambda base: _describe(pool, base, job, parts, limits))
    return Elaborated("lake", messages, described.value, described.files.get(EXPORT, b""), parts)
