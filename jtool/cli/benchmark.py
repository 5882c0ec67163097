"""The command that times jtool beside its peers."""

from pathlib import Path
from typing import Annotated

from typer import Exit, Option


def benchmark(
    quick: Annotated[bool, Option("--quick", help="Less work and fewer runs.")] = False,
    patterns: Annotated[
        list[str] | None,
        Option("--case", metavar="PATTERN", help="Only the cases that match, as in 'step-*'."),
    ] = None,
    json: Annotated[Path, Option(metavar="FILE", help="A row per case and peer.")] = Path(
        "benchmark.json"
    ),
    chart: Annotated[Path, Option(metavar="FILE", help="A .png, .svg or .pdf file.")] = Path(
        "benchmark.png"
    ),
    sensors: Annotated[
        int | None, Option(metavar="N", help="In features, graphs, steps, training and predicting.")
    ] = None,
    width: Annotated[
        int | None, Option(metavar="N", help="Of the network in steps, training and predicting.")
    ] = None,
    batch: Annotated[
        int | None, Option(metavar="N", help="In features, graphs, steps and training.")
    ] = None,
    samples: Annotated[
        int | None, Option(metavar="N", help="Per signal in features, graphs, ingest, predicting.")
    ] = None,
) -> None:
    """Time jtool beside NumPy, PyTorch and PyTorch Geometric.

    It needs the torch extra. A case at a size of your own has no target. The exit status is 1 if a
    side failed or computed something else; a missed target is only shown.
    """
    from jtool.benchmark.command import run
    from jtool.benchmark.sizes import Sizes

    if not run(Sizes(quick, sensors, width, batch, samples), patterns or (), json, chart):
        raise Exit(1)
