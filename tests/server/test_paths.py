"""What an agent reads names none of the server's folders."""

import pytest

from lemmata import server_paths
from lemmata.lean.verdict import reject


@pytest.mark.parametrize(
    ("said", "shown"),
    [
        ("The folder /tmp/our work/w/Proofs cannot be written", "The folder …/Proofs cannot be written"),
        ("No such file: '/tmp/w/.lemmata/compiled/ab'", "No such file: '…/.lemmata/compiled/ab'"),
        ("PATH=/usr/lean/bin:/usr/bin /tmp/lean/bin/lean x", "PATH=…/bin:…/bin …/lean x"),
        ("The disk that holds /tmp/ada/w is full.", "The disk that holds …/w is full."),
        (
            'The database postgresql://ada@db.internal/w is not available: connection to "db.internal" failed.',
            "The database is not available.",
        ),
        *((text, text) for text in ("GET /publish-jobs/x", "a /b/c", "https://example.org/tmp/x", "Proofs/tmp/x")),
    ],
)
def test_a_path_keeps_only_its_end(said, shown):
    assert server_paths.for_caller(said) == shown
    assert reject("environment", detail=said).text.endswith(f"\n{shown}")


def test_what_lean_says_about_a_proof_is_left_alone():
    assert reject("wrong_type", detail='"/tmp/a/b" = x').text.endswith('"/tmp/a/b" = x')
