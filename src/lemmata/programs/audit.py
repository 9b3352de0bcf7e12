"""The process that audits: `python -m lemmata.programs.audit`.

It is apart from the server, so that it works in a clone that has no database.
"""

from pathlib import Path

from lemmata import activity, wire
from lemmata.layout import Workspace
from lemmata.programs import pipe
from lemmata.service.audit.auditor import Auditor
from lemmata.service.audit.release import require_empty, write_release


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


if __name__ == "__main__":
    pipe.run(wire.AuditOrder, _audit)
