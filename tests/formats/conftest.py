import pytest

from hearward import Frame, Talker


@pytest.fixture
def frames():
    """4 s. Talker 1 from 0.32 to 3.2 s across north, with a short pause; talker 2 from 0.96 to 1.6 s."""

    def talkers(index):
        if 10 < index <= 100 and not 60 < index <= 65:
            yield Talker(359.99 if index % 2 else 0.01, 30.0, 0.9, 1)
        if 30 < index <= 50:
            yield Talker(90.0, None, 0.5, 2)

    return [Frame(index * 0.032, (*talkers(index),), None, (*talkers(index),)) for index in range(1, 126)]
