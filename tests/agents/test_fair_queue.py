import threading
from functools import partial
from random import Random

from lemmata.server.fair_queue import FairQueue
from tests.support import eventually


def test_positions_foretell_the_order():
    queue, gate, order, random = FairQueue(workers=1), threading.Event(), [], Random(0)
    queue.put(0, gate.wait, "first")
    eventually(lambda: queue.position("first") == 0)
    keys = [f"{random.choice('1112234')}:{number}" for number in range(60)]
    for key in keys:
        queue.put(int(key[0]), partial(order.append, key), key)
    positions = {key: queue.position(key) for key in keys}
    gate.set()
    eventually(lambda: len(order) == len(keys))
    assert [positions[key] for key in order] == list(range(1, 61))
    assert len({key[0] for key in order[:4]}) == 4
    assert queue.position("first") is None
