"""Runs upkeep of the database, which always happens in the server's own folder."""

from lemmata.client.workspace import program
from lemmata.wire.upkeep import UpkeepRequest, UpkeepResult


def carry_out(request: UpkeepRequest, report: program.Report = lambda _: None) -> UpkeepResult:
    return program.run("lemmata.programs.upkeep", request, UpkeepResult, report)
