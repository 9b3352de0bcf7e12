"""What Prometheus is told. docs/deployment.md lists it."""

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, ProcessCollector, generate_latest

from lemmata.lean.elaboration import Trace

_REGISTRY = CollectorRegistry()
ProcessCollector(registry=_REGISTRY)
_SECONDS = (0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 60, 120, 300, 900, 3600)

VERDICTS = Counter("lemmata_verdicts", "Verdicts recorded.", ["status", "reason"], registry=_REGISTRY)
RETRIES = Counter("lemmata_retries", "Jobs that were queued again.", ["cause"], registry=_REGISTRY)
PHASES = Histogram(
    "lemmata_phase_seconds", "Time in each phase of a check.", ["phase"], buckets=_SECONDS, registry=_REGISTRY
)
_CHECKS = Counter("lemmata_checks", "Files elaborated, by whether Lean was warm.", ["warm"], registry=_REGISTRY)
_DEPTH = Gauge("lemmata_queue_depth", "Jobs that are not finished.", ["state"], registry=_REGISTRY)
_WORKERS = Gauge("lemmata_workers", "Processes that are taking jobs.", registry=_REGISTRY)


def observe(trace: Trace) -> None:
    for phase, milliseconds in trace.timings.items():
        PHASES.labels(phase).observe(milliseconds / 1000)
    if trace.engine:
        _CHECKS.labels("hit" if not trace.timings.cold_start else "miss").inc()


def report(waiting: int, running: int, workers: int) -> bytes:
    _DEPTH.labels("waiting").set(waiting)
    _DEPTH.labels("running").set(running)
    _WORKERS.set(workers)
    return generate_latest(_REGISTRY)
