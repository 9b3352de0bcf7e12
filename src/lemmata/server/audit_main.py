"""The process that audits: `python -m lemmata.server.audit_main ORDER`. It prints a line of JSON per event.

It is apart from the server, so that it works in a clone that has no database.
"""

import os
import sys
import threading
import time
from pathlib import Path

import msgspec

from lemmata import activity, wire
from lemmata.errors import BadInput, LemmataError
from lemmata.layout import Workspace
from lemmata.service.audit.auditor import Auditor
from lemmata.service.audit.release import require_empty, write_release

_printing = threading.Lock()


def _emit(event: wire.AuditEvent) -> None:
    with _printing:
        sys.stdout.buffer.write(msgspec.json.encode(event) + b"\n")
        sys.stdout.flush()


def _report_progress() -> None:
    try:
        while True:
            time.sleep(0.25)
            _emit(wire.AuditEvent([wire.Progress(work.text, work.done, work.total) for work in activity.running()]))
    except BrokenPipeError:  # the CLI is gone, and our Lean processes end with us
        os._exit(1)


def _audit(order: wire.AuditOrder) -> wire.Certificate:
    workspace = Workspace(Path(order.root))
    if order.release:
        require_empty(Path(order.release))
    auditor = Auditor(workspace, order.theorem, order.partial)
    with auditor.run(order.fresh) as proven:
        if proven and order.release:
            with activity.doing("Writing the release"):
                write_release(Path(order.release), workspace.root, proven, auditor.certificate)
            auditor.certificate.release = order.release
    return auditor.certificate


def main() -> None:
    threading.Thread(target=_report_progress, daemon=True).start()
    try:
        _emit(wire.AuditEvent(certificate=_audit(msgspec.json.decode(sys.argv[1], type=wire.AuditOrder))))
    except (LemmataError, OSError) as error:
        _emit(wire.AuditEvent(error=str(error), bad_input=isinstance(error, BadInput)))
    os._exit(0)


if __name__ == "__main__":
    main()
