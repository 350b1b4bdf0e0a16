"""When a set-up that was found right is tested again."""

import pytest

from hearward import load_array
from hearward.diagnosis.quick_look import QuickLook
from tests.diagnosis.set_ups import second_card
from tests.rooms import RATE, record

SQUARE = "ring:4:32mm"


def cleared_for(audio):
    """As if the whole test had passed this audio."""
    quick, array = QuickLook(RATE, [0, 1, 2, 3]), load_array(SQUARE)
    if audio is not None:
        quick.clear(audio, array, ())
    return lambda later: quick.finds_news(later, array, ())


def test_a_slight_hint_that_was_cleared_is_no_news_until_it_has_faded():
    odd = record(SQUARE)[:, [1, 0, 2, 3]]
    assert cleared_for(None)(odd) and not cleared_for(None)(record(SQUARE))
    is_news = cleared_for(odd)
    answers = [is_news(odd) for _ in range(16)]
    assert not any(answers[:10]) and answers[-1]


@pytest.mark.parametrize(
    "spoil",
    [
        lambda audio: audio[:, [0, 2, 1, 3]],
        lambda audio: audio * [1, 1, -1, 1],
        lambda audio: audio[:, [1, 0, 2, 2]],
        lambda audio: second_card(audio, late=20),
    ],
)
def test_a_cleared_hint_hides_no_other(spoil):
    assert cleared_for(record(SQUARE)[:, [1, 0, 2, 3]])(spoil(record(SQUARE)))
