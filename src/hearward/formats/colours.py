"""A talker has the same colour in the plot, the terminal and the web view."""

# Each can be read on white and on near black.
TRACK_COLOURS = ("#2f8fe8", "#f08a24", "#22b07d", "#e0529c", "#9470f0", "#c2a500", "#18b3c7", "#e5544b")
UNTRACKED_COLOUR = "#7d8b99"


def track_colour(track_id: int | None) -> str:
    return TRACK_COLOURS[(track_id - 1) % len(TRACK_COLOURS)] if track_id else UNTRACKED_COLOUR
