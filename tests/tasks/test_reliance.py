"""A contract holds its theorems from the moment it is added, against a change that is already under way."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager

import pytest

from lemmata import wire
from lemmata.errors import Forbidden, Refused
from lemmata.service.core.project import Project
from lemmata.service.statements.restate import withdraw
from lemmata.service.tasks import contracts
from lemmata.settings import Settings
from tests.protocol.serving import serving
from tests.support import Gate
from tests.tasks.helpers import add, contract, publish


def test_an_agent_s_restatement_stops_at_a_contract_that_came_meanwhile(space):
    def restate(gate, name, text, theorem):
        with ThreadPoolExecutor() as pool:
            restating = pool.submit(agent.restate, name, text)
            gate.await_arrival()
            add(space, f"needs-{theorem}", theorems=[theorem])
            gate.open()
            return restating.result()

    with serving(space) as served:
        agent, own, carried = served.client("ada"), Gate(space), Gate(space)
        publish(
            agent,
            Def_Hard="def Hard := 1 = 2",
            hard="import Definitions.Def_Hard\ntheorem hard : Hard := sorry",
            Def_Base="def Base := 1 = 3",
        )
        with pytest.raises(Forbidden, match="`needs-hard` relies on `Hard`"):
            restate(own, "Hard", f"{own.wait}\ndef Hard := True", "hard")

        carried.open()
        publish(
            agent,
            Def_Upper=f"import Definitions.Def_Base\n{carried.wait}\ndef Upper := Base",
            upper="import Definitions.Def_Upper\ntheorem upper : Upper := sorry",
        )
        carried.close()
        restated = restate(carried, "Base", "def Base := True", "upper")
        assert [version.name for version in restated.versions] == ["Base"]
        left, above = restated.not_carried
        assert above.name == "upper"
        assert "`needs-upper` relies on `Upper`" in left.error_message
        assert [agent.theorem(name).version for name in ("hard", "upper")] == [1, 1]


def test_a_withdrawal_stops_at_a_contract_that_got_the_write_lock_first(space):
    space.state(named="1 = 1")
    space.stop()
    with closing(Project(space.workspace, Settings.load(space.workspace))) as project:
        lock = project.database.write_lock

        @contextmanager
        def overtaken():
            project.database.write_lock = lock
            contracts.add(project, project.owner, [wire.ContractUpload("late", contract("late", theorems=["named"]))])
            with lock:
                yield

        project.database.write_lock = overtaken()
        with pytest.raises(Refused, match="`late` names `named`"):
            withdraw(project, project.owner, "named")
