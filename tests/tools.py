"""Programs that the tests need and that Python's packages do not bring, from conda-forge."""

import asyncio
from concurrent.futures import ThreadPoolExecutor

import rattler

from lemmata.files import locked
from lemmata.lean.toolchain import cache_folder


def programs_of(package):
    """The `bin` folder of a package, which is installed into the user's cache on first use."""
    prefix = cache_folder() / "test-tools" / package

    async def install():
        records = await rattler.solve(["conda-forge"], [package], virtual_packages=rattler.VirtualPackage.detect())
        await rattler.install(records, prefix, show_progress=False)

    with locked(prefix.with_suffix(".lock")):
        if not (prefix / "installed").exists():
            with ThreadPoolExecutor(1) as thread:  # Playwright may be running a loop in this one
                thread.submit(asyncio.run, install()).result()
            (prefix / "installed").touch()
    return prefix / "bin"
