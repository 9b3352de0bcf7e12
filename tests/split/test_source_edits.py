import pytest

from lemmata.lean.source_edits import Edit, EditedSource
from lemmata.lean.verdict import Rejection


def test_an_edit_moves_the_block_to_its_right_and_is_refused_if_that_would_fill_the_memory():
    source = EditedSource("a b\n  c\nd")
    source.apply([Edit((1, 0), (1, 1), "aaa", (1, 0))])
    assert source.text == "aaa b\n    c\nd"
    with pytest.raises(Rejection, match="too much of this file"):
        EditedSource("a b\n" + "  c\n" * 100_000).apply([Edit((1, 0), (1, 1), "a" * 300_000, (1, 0))])
