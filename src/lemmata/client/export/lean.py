"""The format `lean`: a Proved theorem as an ordinary Lake project. The server writes and builds it."""

import tempfile
from pathlib import Path, PurePosixPath

from lemmata import wire
from lemmata.client.export.request import Exported, Request
from lemmata.client.transport.base import Body
from lemmata.errors import BadInput, LemmataError


def write(request: Request) -> Exported:
    """Writes the project. Its folder appears whole or not at all."""
    folder = request.output
    if not request.theorem:
        raise BadInput("Name the theorem to export: `lemmata export --format lean THEOREM`.")
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise BadInput(f"{folder} is not empty. Give the export a new folder.")
    body = Body.json(wire.LeanExportRequest(request.theorem))
    project = request.client.run_long_job("/export/lean", wire.LeanProject, body)
    try:
        folder.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=folder.parent, prefix=".lemmata-") as staging:
            for file in project.files:
                path = PurePosixPath(file.path)
                if path.is_absolute() or ".." in path.parts:
                    raise LemmataError(f"The server offers `{file.path[:200]}`, which is outside the project.")
                (target := Path(staging, "project", path)).parent.mkdir(parents=True, exist_ok=True)
                target.write_bytes(file.content.encode())
            Path(staging, "project").replace(folder)
    except OSError as error:
        raise BadInput(f"{folder} cannot be written: {error.strerror}.") from None
    summary = f"a Lake project with {project.theorems:,} theorem{'' if project.theorems == 1 else 's'}"
    return Exported(str(folder), project.theorems, summary, project.warnings)
