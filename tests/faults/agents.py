"""Agents that send files whose verdicts are known, and that keep trying while the server is away."""

import itertools
import random
import threading
import time
from dataclasses import dataclass

from lemmata import wire
from lemmata.errors import LemmataError

_BURST = 3


@dataclass
class Sent:
    theorem: int
    text: str
    due: str
    """The verdict, with `SOUND` for both that accept."""
    children: tuple = ()
    disproof: bool = False
    id: str = ""
    first_seen: str = ""


def is_false(n):
    return n % 7 == 6


def type_of(n):
    return f"∀ a b : Nat, a + b + {n} = b + (a + {n + is_false(n)})"


def patiently(call, *arguments, **options):
    deadline = time.monotonic() + 300
    while True:
        try:
            return call(*arguments, **options)
        except LemmataError as error:
            if type(error).exit_code != 3 or time.monotonic() > deadline:
                raise
            time.sleep(0.1)


class Campaign:
    def __init__(self, seed):
        self.theorems, self.sent = [], []
        self.faults = 0
        self.stopping = False
        self._seed, self._numbers, self._serials = seed, itertools.count(), itertools.count()
        self._agents, self._burst_began, self._failures = [], {}, []

    def state(self, client):
        n = next(self._numbers)
        [job] = patiently(client.upload, [wire.Upload(f"t{n}.lean", f"theorem t{n} : {type_of(n)} := by sorry\n")])
        while job.status in ("PENDING", "COMPILING"):
            [job] = patiently(client.publish_jobs, [job.id], wait=5)
        assert job.status == "PUBLISHED", job
        self.theorems.append(n)

    def _file(self, chance):
        n = chance.choice(self.theorems[-30:])
        head = f"-- {next(self._serials)}\ntheorem solution : {type_of(n)} := "
        kind = chance.choices(["proof", "sketch", "CE", "SORRY", "WA", "FAILED"], [2, 6, 1, 1, 1, 1])[0]
        if kind in ("CE", "SORRY"):
            return Sent(n, head + ("nonsense" if kind == "CE" else "sorry"), kind)
        if kind == "WA":
            return Sent(n, head.replace(type_of(n), "True") + "trivial", kind)
        if kind == "FAILED":
            return Sent(n, f"axiom cheat : False\n{head}cheat.elim", kind)
        if is_false(n):
            text = head.replace(type_of(n), f"¬{type_of(n)}") + "fun h => absurd (h 0 0) (by decide)"
            return Sent(n, text, "SOUND", disproof=True)
        others = [k for k in self.theorems[-30:] if k != n]
        children = tuple(chance.sample(others, chance.randint(1, 2))) if kind == "sketch" else ()
        imports = "".join(f"import Theorems.Thm_t{k}\n" for k in children)
        steps = "".join(f"  have h{k} := t{k}\n" for k in children)
        return Sent(n, f"{imports}{head}by\n{steps}  intro a b\n  omega\n", "SOUND", children)

    def _act(self, number, client):
        chance = random.Random(f"{self._seed} {number}")
        while not self.stopping:
            self._burst_began[number] = self.faults
            if chance.random() < 0.6:
                self.state(client)
            burst = [self._file(chance) for _ in range(_BURST)]
            for sent in burst:
                claim = "disprove" if sent.disproof else "prove"
                sent.id = patiently(client.submit, f"t{sent.theorem}", sent.text, claim, wait=False).id
                self.sent.append(sent)
            for sent in burst:
                deadline = time.monotonic() + 300
                while (status := patiently(client.submission, sent.id, 5).status) == "PENDING":
                    assert time.monotonic() < deadline, f"{sent} gets no verdict"
                sent.first_seen = status

    def _run(self, number, client):
        try:
            self._act(number, client)
        except BaseException as error:
            self._failures.append(error)

    def start(self, clients):
        self._agents = [threading.Thread(target=self._run, args=pair, daemon=True) for pair in enumerate(clients)]
        for agent in self._agents:
            agent.start()

    def has_outlived(self, faults):
        """Whether all that was sent before that many faults has its verdict."""
        if self._failures:
            raise self._failures[0]
        return len(self._burst_began) == len(self._agents) and min(self._burst_began.values()) >= faults

    def is_over(self):
        self.has_outlived(0)
        return not any(agent.is_alive() for agent in self._agents)
