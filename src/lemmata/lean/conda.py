"""conda-forge's builds of Lean, which come with the C compiler that Lemmata's own Lean code needs."""

import asyncio
import logging
import time
from pathlib import Path

from lemmata.errors import LemmataError
from lemmata.files import write_atomically

_CHANNELS = ["conda-forge"]
_DAY = 24 * 3600

log = logging.getLogger(__name__)


def versions(cache: Path) -> set[str]:
    """Returns the versions on offer, or none when offline. The answer is remembered for a day."""
    memo = cache / "conda-versions"
    if memo.exists() and time.time() - memo.stat().st_mtime < _DAY:
        return set(memo.read_text().split())
    import rattler

    query = rattler.Gateway().query(_CHANNELS, [rattler.Subdir.current()], ["lean4"], recursive=False)
    try:
        found = asyncio.run(asyncio.wait_for(query, 120))
    except Exception as error:  # rattler's errors have no common base
        log.warning("conda-forge cannot be reached: %s", error)
        return set()
    offered = {str(record.version) for records in found for record in records}
    write_atomically(memo, " ".join(sorted(offered)).encode())
    return offered


def install(version: str, prefix: Path) -> None:
    import rattler

    async def solve_and_link() -> None:
        machine = rattler.VirtualPackage.detect()
        records = await rattler.solve(_CHANNELS, [f"lean4 =={version}"], virtual_packages=machine)
        await rattler.install(records, prefix, show_progress=False)

    try:
        asyncio.run(solve_and_link())
    except Exception as error:
        raise LemmataError(f"Lean {version} could not be installed from conda-forge: {error}") from error
