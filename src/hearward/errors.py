"""The one error that users are meant to see."""


class HearwardError(ValueError):
    """Something is wrong with the input. The message is one sentence that names the cause."""
