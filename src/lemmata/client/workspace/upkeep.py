"""Runs upkeep of the database, which always happens in the server's own folder."""

from lemmata.client.workspace import program
from lemmata.wire.upkeep import UpkeepOrder, Upkept


def carry_out(order: UpkeepOrder, report: program.Report = lambda _: None) -> Upkept:
    return program.run("lemmata.programs.upkeep", order, Upkept, report)
