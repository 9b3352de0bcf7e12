"""The reference engine: `lake build` of the file, in a scratch project of its own."""

import re
from pathlib import Path

import msgspec
import tomlkit

from lemmata.layout import path_of
from lemmata.lean.engine import EXPORT, IR_PARTS, MODULE_PARTS, OLEAN_PARTS, Description, Elaborated, Job
from lemmata.lean.names import quoted
from lemmata.lean.pool import Pool
from lemmata.lean.toolchain import Toolchain
from lemmata.lean.warm_engine import bare_base
from lemmata.lean.watchdog import Limits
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


def elaborate(pool: Pool, toolchain: Toolchain, job: Job, limits: Limits) -> Elaborated:
    parts = {f"{_compiled(job.module)}{s}": s for s in (MODULE_PARTS if job.is_module else OLEAN_PARTS[:1])}
    with pool.worker(bare_base(job), job.timings) as worker, job.timings.phase("elaborate"):
        _lay_out(worker.scratch, job)
        command = [str(toolchain.prefix / "bin/lake"), "build", "--no-ansi", "--no-cache"]
        built = worker.run(command, limits, list(parts) if job.keep else [])
        log = worker.output.decode(errors="replace")
        messages = _messages(log, job.module)
        if built.value:
            if "\nerror: Lean exited with code 1\n" in log and any(m.severity == "error" for m in messages):
                return Elaborated("lake", messages)
            raise worker.crash()
        artifacts = [[name for name in parts if parts[name] in kind] for kind in (OLEAN_PARTS, IR_PARTS)]
        described = worker.call(
            "describe", Description, limits, [EXPORT], setup=job.setup(artifacts), isModule=job.is_module
        )
    kept = {parts[name]: content for name, content in built.files.items() if name in parts}
    return Elaborated("lake", messages, described.value, described.files.get(EXPORT, b""), kept)
