"""`export --format leandojo`: accepted proofs in the JSON of LeanDojo's benchmark. LeanDojo itself is not needed."""

from concurrent.futures import ThreadPoolExecutor

import msgspec

from lemmata import wire
from lemmata.client.api import require_workspace
from lemmata.client.export.commit import Commit
from lemmata.client.export.request import Exported, Request
from lemmata.errors import LemmataError

_IN_FLIGHT = 8


def write(request: Request) -> Exported:
    call = request.client.transport.call
    proofs = call("GET", "/proofs", list[wire.AcceptedProof], theorem_id=request.theorem)
    commit = Commit.holding(require_workspace(request.folder).root, [proof.path for proof in proofs])

    def trace(proof: wire.AcceptedProof) -> list[wire.TracedDeclaration] | LemmataError:
        try:
            return call("GET", f"/submissions/{proof.submission_id}/tactics", list[wire.TracedDeclaration])
        except LemmataError as error:
            return error

    url, records, warnings = commit.url, [], []
    pool = ThreadPoolExecutor(_IN_FLIGHT)
    # The client's own progress display is not made for threads.
    transport = request.client.transport
    while_waiting, transport.while_waiting = transport.while_waiting, None
    try:
        for done, (proof, traced) in enumerate(zip(proofs, pool.map(trace, proofs), strict=True), 1):
            request.report(wire.Progress("Tracing tactics", done, len(proofs)))
            if isinstance(traced, LemmataError):
                warnings.append(str(traced))
                continue
            records += [
                {
                    "url": url,
                    "commit": commit.hash,
                    "file_path": commit.prefix + proof.path,
                    "full_name": declaration.name,
                    "start": declaration.start,
                    "end": declaration.end,
                    "traced_tactics": declaration.tactics,
                    "target": proof.theorem_name,
                    "proof_type": proof.proof_type,
                    "complete": proof.complete,
                }
                for declaration in traced
            ]
    finally:
        pool.shutdown(cancel_futures=True)
        transport.while_waiting = while_waiting
    request.save(msgspec.json.encode(records) + b"\n")
    summary = f"{len(records):,} theorems from {len(proofs) - len(warnings):,} accepted files"
    return Exported(str(request.output), len(records), summary, warnings)
