"""The process that audits: `python -m lemmata.programs.audit`.

It is apart from the server, so that it works in a clone that has no database.
"""

from pathlib import Path

from lemmata import activity, wire
from lemmata.programs import pipe
from lemmata.service.audit.auditor import Auditor
from lemmata.service.audit.release import require_empty, write_release


def _audit(request: wire.AuditRequest) -> wire.Certificate:
    if request.release:
        require_empty(Path(request.release))
    auditor = Auditor(request)
    with auditor.run() as proven:
        if proven and request.release and auditor.certificate.verified:
            with activity.doing("Writing the release"):
                write_release(Path(request.release), Path(request.root), proven, auditor.certificate)
            auditor.certificate.release = request.release
    return auditor.certificate


if __name__ == "__main__":
    pipe.run(wire.AuditRequest, _audit)
