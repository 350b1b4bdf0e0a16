"""`hearward corpus`."""

from typing import Annotated, Literal

import typer


def command(
    size: Annotated[
        Literal["5h", "100h"], typer.Option(help="5h is 0.5 GB and 28 readers; 100h is 6.7 GB and 251.")
    ] = "5h",
    mirror: Annotated[str | None, typer.Option(help="Another address of OpenSLR's resources folder.")] = None,
) -> None:
    """Fetch LibriSpeech (CC BY 4.0), which training then uses unless --speech is given."""
    from hearward.simulation.librispeech import OPENSLR, SIZES, fetch

    for part in SIZES[size]:
        print(fetch(part, mirror or OPENSLR))
