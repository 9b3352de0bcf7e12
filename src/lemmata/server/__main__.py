"""A workspace's own server: `python -m lemmata.server ROOT`. The CLI starts it when it is needed."""

import asyncio
import fcntl
import gc
import logging
import os
import shutil
import signal
import socket
import sys
from contextlib import suppress
from pathlib import Path
from typing import NoReturn

import psutil
import uvicorn

from lemmata.errors import LemmataError
from lemmata.files import socket_address
from lemmata.layout import Workspace
from lemmata.server.app import create_app
from lemmata.server.context import Server
from lemmata.server.dispatch import Dispatcher
from lemmata.service.project import Project
from lemmata.settings import Settings, launch_signature


def _listen(path: Path) -> socket.socket:
    path.unlink(missing_ok=True)
    listener = socket.socket(socket.AF_UNIX)
    with socket_address(path) as address:
        listener.bind(address)
    listener.listen(1024)
    return listener


def _shut_down(project: Project) -> NoReturn:
    """Checks under way are abandoned. They stay pending in the database, so nothing is lost."""
    with project.database.write_lock:
        project.workspace.socket.unlink(missing_ok=True)
        descendants = psutil.Process().children(recursive=True)
        for process in descendants:
            with suppress(psutil.Error):
                process.kill()
        project.database.close()
        shutil.rmtree(project.workspace.scratch, ignore_errors=True)
        os._exit(0)


async def _serve(server: Server) -> NoReturn:
    config = uvicorn.Config(
        create_app(server), lifespan="off", log_config=None, access_log=False, timeout_keep_alive=3600
    )
    web = uvicorn.Server(config)
    config.load()
    web.lifespan = config.lifespan_class(config)
    await web.startup([_listen(server.project.workspace.socket)])
    for number in (signal.SIGTERM, signal.SIGINT):
        asyncio.get_running_loop().add_signal_handler(number, setattr, server, "stop_now", True)
    gc.freeze()
    while not server.should_stop:
        await asyncio.sleep(0.05)
    _shut_down(server.project)


def main(root: Path) -> int:
    logging.basicConfig(level=logging.WARNING, format="%(asctime)s %(levelname)s %(name)s: %(message)s")
    workspace = Workspace(root)
    # Whoever started us may be waiting for a pipe of theirs to close, or may unmount their folder.
    os.closerange(3, 4096)
    os.chdir("/")
    with workspace.server_lock.open("a") as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            return 0
        try:
            settings = Settings.load(workspace)
            project = Project(workspace, settings)
        except LemmataError as error:
            print(error, file=sys.stderr)
            return error.exit_code
        asyncio.run(_serve(Server(project, Dispatcher(project), launch_signature(settings))))


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1])))
