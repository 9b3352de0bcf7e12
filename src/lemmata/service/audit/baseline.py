"""Compares an audit with the certificate of an earlier one."""

from pathlib import Path

import msgspec

from lemmata import wire
from lemmata.errors import BadInput
from lemmata.layout import path_of
from lemmata.service.audit.checkout import Checkout

_RENEW = "If that is intended, audit without --baseline, and keep that certificate as the new one."


class Baseline:
    def __init__(self, file: Path, checkout: Checkout) -> None:
        try:
            self._then = msgspec.json.decode(file.read_bytes(), type=wire.Certificate)
        except OSError as error:
            raise BadInput(f"The baseline {file} cannot be read: {error.strerror}.") from None
        except (msgspec.DecodeError, UnicodeError) as error:
            raise BadInput(f"The baseline {file} is not a certificate: {error}.") from None
        if not self._then.passed:
            raise BadInput(f"The baseline {file} is of an audit that failed. Give the last one that passed.")
        if not self._then.goals:
            raise BadInput(f"The baseline {file} is from an older Lemmata. Audit once without it, to get a new one.")
        self._checkout = checkout
        self.goals = {goal.name: goal for goal in self._then.goals}
        self._disproved = set(self._then.disproved)
        # Restating what was disproved loses nothing.
        mended = {module for module in self._disproved if self._latest(module) != module}
        self._linked = {module: self._latest(module) for module in self._then.linked if module not in mended}
        """The modules that it linked, each with that of its latest version."""

    def _latest(self, module: str) -> str:
        """Returns the module of a theorem's latest version, or the one given if the lock no longer has it."""
        line = self._checkout.modules.get(module)
        return self._checkout.latest.get(line.name, module) if line else module

    @property
    def to_link_again(self) -> list[str]:
        """Returns the modules of the theorems that it linked. They count even where no goal uses them any more."""
        statements = set(self._checkout.statements)
        return [module for module in self._linked.values() if module in statements]

    def losses(self, now: wire.Certificate) -> list[wire.AuditFailure]:
        meanings, linked = {goal.name: goal.meaning for goal in now.goals}, set(now.linked)
        proved, failures = linked.difference(now.disproved), []
        for name, goal in self.goals.items():
            if name not in meanings:
                text = "It is a goal of the baseline, and not of this audit."
                failures.append(wire.AuditFailure(name, "goal_missing", f"{text} {_RENEW}"))
            elif meanings[name] != goal.meaning:
                text = "Its meaning has changed: in its file, in one that it imports, or in the library's definitions."
                text += f" {_RENEW} It stated:\n{goal.statement}"
                failures.append(wire.AuditFailure(name, "goal_changed", text))
        for module, latest in self._linked.items():
            if linked.isdisjoint((module, latest)):
                text = "The baseline linked it. It is not now."
            elif module not in self._disproved and proved.isdisjoint((module, latest)):
                text = "The baseline linked its proof. It is Disproved now."
            else:
                continue
            culprit = line.name if (line := self._checkout.modules.get(module)) else path_of(module)
            failures.append(wire.AuditFailure(culprit, "no_longer_linked", text))
        return failures

    def gains(self, now: wire.Certificate) -> wire.SinceBaseline:
        proved_then = {name for name, goal in self.goals.items() if goal.verified}
        linked_then = {*self._then.linked, *self._linked.values()}
        return wire.SinceBaseline(
            started_at=self._then.started_at,
            linked=[self._checkout.modules[m].name for m in now.linked if m not in linked_then],
            verified=[goal.name for goal in now.goals if goal.verified and goal.name not in proved_then],
            open_leaves_before=len(self._then.open_leaves),
            library_changed=[
                goal.name for goal in now.goals if goal.library_rev != self.goals.get(goal.name, goal).library_rev
            ],
        )
