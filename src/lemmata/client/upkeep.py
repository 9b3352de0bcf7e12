"""Runs upkeep of the database, which always happens in the server's own folder."""

from lemmata.client import errand
from lemmata.wire.upkeep import UpkeepOrder, Upkept


def carry_out(order: UpkeepOrder, report: errand.Report = lambda _: None) -> Upkept:
    return errand.run("lemmata.programs.upkeep", order, Upkept, report)
