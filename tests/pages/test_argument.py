"""The order of the document."""

from lemmata.service.pages.argument import Step, after_what_they_use, well_founded


def test_of_complete_sketches_that_form_a_circle_none_is_chosen():
    one_by_two, two_by_one, two_alone = (
        Step(1, 1, False, True, [2]),
        Step(2, 2, False, True, [1]),
        Step(3, 2, False, True),
    )
    assert well_founded([two_by_one, one_by_two, two_alone]) == {1: one_by_two, 2: two_alone}


def test_each_entry_comes_once_after_what_it_uses_at_any_depth():
    uses = {1: [2, 3], 2: [4], 3: [4], 4: []}
    assert list(after_what_they_use([1, 3], uses.get)) == [4, 2, 3, 1]
    assert list(after_what_they_use([5000], lambda n: [n - 1] if n else [])) == list(range(5001))
