"""The commands that put a trained run to work: beside a machine, or in another program."""

import json
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

import jtool
from jtool.cli import options as o
from jtool.console import log


def watch(
    run: o.RunFolder,
    folder: Annotated[
        Path, Argument(metavar="FOLDER", help="One tool's folder, or its continuous recording.")
    ],
    as_json: Annotated[bool, Option("--json", help="Print a JSON object per line.")] = False,
    once: Annotated[bool, Option("--once", help="Predict what is there, and exit.")] = False,
    settle: Annotated[
        float, Option(metavar="SECONDS", help="How long a file must stay unchanged.")
    ] = 2.0,
    risk: o.Risk = None,
    trust_code: o.TrustCode = False,
    sample_rate: o.SampleRate = None,
    sensors: o.Sensors = None,
) -> None:
    """Follow a running tool, and print a prediction as each cut is completed."""
    with suppress(KeyboardInterrupt):
        rows = jtool.watch(
            run,
            folder,
            once=once,
            settle=settle,
            risk=risk,
            sample_rate=sample_rate,
            sensors=sensors or (),
            trust_code=trust_code,
        )
        if not once:
            log.info("watching %s; Ctrl-C ends it", folder)
        for row in rows:
            print(json.dumps(row) if as_json else _in_words(row), flush=True)


def export(
    run: o.RunFolder,
    out: Annotated[Path, Option(metavar="FILE", help="The file to write.")],
    samples: Annotated[
        int | None, Option(metavar="N", help="For cuts of exactly this length. [default: any]")
    ] = None,
    risk: o.Risk = None,
    trust_code: o.TrustCode = False,
    replace: o.Replace = False,
    sample_rate: o.SampleRate = None,
) -> None:
    """Write a run's prediction function as a file that JAX alone can run."""
    exported = jtool.export(
        run,
        out,
        samples=samples,
        risk=risk,
        sample_rate=sample_rate,
        replace=replace,
        trust_code=trust_code,
    )
    log.info("wrote %s, a function of (state, %s, cut number)", out, exported.in_avals[-2])


def _in_words(row: dict[str, Any]) -> str:
    if "rul_pred" in row:
        cuts = row["change_within"]
        advice = f"within {cuts} cut{'s' * (cuts != 1)}" if cuts else "now"
        text = "{rul_pred:.1f} cuts left ({rul_low:.1f} to {rul_high:.1f}); ".format(**row)
        text += f"change the tool {advice}"
    elif "wear_pred_mm" in row:
        text = "wear {wear_pred_mm:.3f} mm ({wear_low_mm:.3f} to {wear_high_mm:.3f})".format(**row)
    else:
        chance = row[f"p_{row['state_pred']}"]
        text = f"{row['state_pred']} wear" + (f" ({chance:.0%})" if chance else "")
    marks = filter(None, (row["flag"], row["revised"] and "revised"))
    return f"cut {row['cut']}: {text}" + "".join(f" [{mark}]" for mark in marks)
