"""Schemathesis sends what the OpenAPI description allows, and what it forbids. Nothing may give a 5xx."""

import os
from random import Random

import pytest
import schemathesis
from hypothesis import HealthCheck, Phase, given, settings
from schemathesis import GenerationMode

from tests.tasks.helpers import Repository, add

EXAMPLES = 4 * int(os.environ.get("FUZZ_EFFORT", "1"))
# These end the server, revoke the fuzzer's own key, or fetch Mathlib.
LEFT_OUT = {"POST /api/v1/stop", "DELETE /api/v1/keys/{key}", "POST /api/v1/setup"}


@pytest.fixture(scope="module")
def things(served):
    """Real ids, so that requests get past the 404."""
    space, client = served.space, served.client("fuzzer", "admin")
    space.write("Definitions/Def_one.lean", "def one := 1")
    space.state(top="1 = 1 ∧ True", part="1 = 1")
    sketch = space.prove("top", "⟨part, trivial⟩", "part")
    client.create_mission("goal", "top")
    add(space, "job", checks=[{"name": "read", "level": "review"}])
    sent = Repository(space.root / "code").submit(client, "job", {"file": ""})
    return {
        "task_id": ["job"],
        "task_submission_id": [sent.id],
        "revision": [sent.revision],
        "theorem_id": ["top", "part", "one"],
        "definition_id": ["one"],
        "submission_id": [sketch.id],
        "mission_id": ["goal"],
        "milestone_id": [client.add_milestone("goal", "step").id],
        "comment_id": [client.comment("goal", "words").id],
    }


def test_no_server_error(served, things):
    http, random, statuses = served.http("fuzzer", "admin"), Random(0), set()
    schema = schemathesis.openapi.from_dict(http.get("/../../openapi.json"))
    operations = [result.ok() for result in schema.get_all_operations()]
    assert len(operations) > 60

    def fuzz(operation, mode):
        @settings(
            max_examples=EXAMPLES,
            derandomize=True,
            database=None,
            deadline=None,
            suppress_health_check=list(HealthCheck),
            phases=[Phase.generate],
        )
        @given(operation.as_strategy(generation_mode=mode))
        def send(case):
            for part in (case.path_parameters, case.query, case.body):
                for key in things.keys() & part if isinstance(part, dict) and random.random() < 0.8 else ():
                    part[key] = random.choice(things[key])
            takes = {parameter.name for parameter in operation.query}
            case.query = (case.query or {}) | dict.fromkeys(takes & {"wait", "seconds"}, 0)
            answer = case.call(base_url=served.url, headers=http.headers, timeout=120)
            assert answer.status_code < 500, answer.text
            statuses.add(answer.status_code)

        send()

    for operation in sorted(operations, key=lambda operation: operation.method.upper() == "DELETE"):
        if operation.label not in LEFT_OUT:
            fuzz(operation, GenerationMode.POSITIVE)
            if operation.body or operation.query:
                fuzz(operation, GenerationMode.NEGATIVE)
    assert statuses >= {200, 201, 202, 400, 404}
