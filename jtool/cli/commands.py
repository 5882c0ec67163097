"""Thin commands over the functions that `import jtool` offers."""

import sys
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

import jtool
from jtool.cli import benchmark, scoring, serving
from jtool.cli import options as o
from jtool.console import log, printable

app = typer.Typer(
    help="Remaining life and wear of milling tools from sensor signals.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
)


def _show_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print(f"jtool {version('jtool')}")
        raise typer.Exit


@app.callback()
def _common(
    _: Annotated[
        bool, Option("--version", help="Show the version.", callback=_show_version)
    ] = False,
) -> None:
    pass


def _join(distributed: bool, coordinator: str | None, process: str | None) -> None:
    if distributed or coordinator or process:
        from jtool.studies import cluster

        cluster.join(coordinator, process)


@app.command()
def train(
    config: Annotated[
        str, Argument(help="rul, rul-paper, wear, state, state-paper, or a TOML file.")
    ] = "rul",
    data: o.Data = None,
    test: Annotated[
        list[str] | None,
        Option(metavar="TOOL", help="Hold out this tool. [default: the last with labels]"),
    ] = None,
    final: Annotated[
        bool, Option("--final", help="Learn from every labelled tool; score in folds.")
    ] = False,
    out: Annotated[Path | None, Option(help="A new folder. [default: runs/CONFIG]")] = None,
    seed: Annotated[int | None, Option(help="The same seed gives the same result.")] = None,
    init: Annotated[Path | None, Option(metavar="RUN", help="Start from its encoder.")] = None,
    settings: o.Settings = None,
    sample_rate: o.SampleRate = None,
    wear_limit: o.WearLimit = None,
    sensors: o.Sensors = None,
) -> None:
    """Train a model, score it on held-out tools and write a report."""
    from jtool.config.loading import parse_overrides
    from jtool.report.summary import summary

    run = jtool.train(
        config,
        data,
        test=test or (),
        final=final,
        out=out,
        seed=seed,
        init=init,
        settings=parse_overrides(settings or ()),
        sample_rate=sample_rate,
        wear_limit=wear_limit,
        sensors=sensors or (),
    )
    print(printable(f"\n{summary(run.metrics)}\n\nReport: {run.folder / 'report.html'}"))


@app.command()
def predict(
    run: o.RunFolder,
    data: o.Data = None,
    out: Annotated[
        Path | None, Option(help="A .csv or .parquet file. [default: print CSV]")
    ] = None,
    tool: Annotated[list[str] | None, Option(help="Only this tool. [default: all]")] = None,
    risk: o.Risk = None,
    horizon: o.Horizon = None,
    measured: o.Measured = None,
    conditions: o.Conditions = None,
    trust_code: o.TrustCode = False,
    replace: o.Replace = False,
    sample_rate: o.SampleRate = None,
    wear_limit: o.WearLimit = None,
    sensors: o.Sensors = None,
) -> None:
    """Predict every cut of a data set with a trained run."""
    from jtool.data.io.tables import as_text

    predictions = jtool.predict(
        run,
        data,
        out,
        tools=tool or (),
        risk=risk,
        horizon=horizon,
        measured=measured,
        conditions=o.parse_conditions(conditions),
        trust_code=trust_code,
        replace=replace,
        sample_rate=sample_rate,
        wear_limit=wear_limit,
        sensors=sensors or (),
    )
    if out is None:
        sys.stdout.write(printable(as_text(predictions).write_csv()))
    else:
        log.info("wrote %d predictions to %s", len(predictions), out)


@app.command()
def compare(
    study: Annotated[
        str,
        Argument(
            metavar="PRESET|STUDY",
            help="A preset such as rul, a study such as rul-models, or a TOML file of either kind.",
        ),
    ],
    data: o.Data = None,
    out: Annotated[
        Path | None,
        Option(help="Its runs are reused. [default: runs/STUDY or runs/PRESET-compare]"),
    ] = None,
    quick: Annotated[bool, Option("--quick", help="Small models and few seeds.")] = False,
    seeds: Annotated[int | None, Option(help="How many. [default: the study's, or 1]")] = None,
    test: Annotated[
        list[str] | None,
        Option(metavar="TOOL", help="Hold out only these. [default: each in turn]"),
    ] = None,
    settings: o.Settings = None,
    sample_rate: o.SampleRate = None,
    wear_limit: o.WearLimit = None,
    sensors: o.Sensors = None,
    distributed: o.Distributed = False,
    coordinator: o.Coordinator = None,
    process: o.Process = None,
) -> None:
    """Score one model or compare several, with each tool held out in turn."""
    from jtool.config.loading import parse_overrides

    _join(distributed, coordinator, process)
    comparison = jtool.compare(
        study,
        data,
        out=out,
        quick=quick,
        seeds=seeds,
        test=test or (),
        settings=parse_overrides(settings or ()),
        sample_rate=sample_rate,
        wear_limit=wear_limit,
        sensors=sensors or (),
    )
    if comparison.summary:
        print(printable(f"\n{comparison.summary}\n\nReport: {comparison.folder / 'report.html'}"))
    if failed := (comparison.results["status"] != "ok").sum():
        raise jtool.JtoolError(f"{failed} runs failed; results.csv has the cause of each")


@app.command()
def inspect(
    path: o.DataPath,
    plot: Annotated[Path | None, Option(help="Draw signals and wear into this image file.")] = None,
    replace: o.Replace = False,
    sample_rate: o.SampleRate = None,
    wear_limit: o.WearLimit = None,
    sensors: o.Sensors = None,
) -> None:
    """Describe a data set and name its faults."""
    from jtool.report.inspection import describe

    found = jtool.inspect(
        path,
        plot,
        replace=replace,
        sample_rate=sample_rate,
        wear_limit=wear_limit,
        sensors=sensors or (),
    )
    print(printable(describe(found)))


@app.command()
def features(
    path: o.DataPath,
    out: Annotated[Path, Option(help="A .csv or .parquet file.")],
    whole: Annotated[bool, Option("--whole", help="Of whole cuts, not means over frames.")] = False,
    config: Annotated[
        str | None, Option(metavar="FILE", help="A config whose [features] add further sets.")
    ] = None,
    settings: o.Settings = None,
    replace: o.Replace = False,
    sample_rate: o.SampleRate = None,
    sensors: o.Sensors = None,
    distributed: o.Distributed = False,
    coordinator: o.Coordinator = None,
    process: o.Process = None,
) -> None:
    """Write the features of every sensor and cut as a table."""
    from jtool.config.loading import parse_overrides

    _join(distributed, coordinator, process)
    table = jtool.feature_table(
        path,
        out,
        whole=whole,
        config=config,
        settings=parse_overrides(settings or ()),
        replace=replace,
        sample_rate=sample_rate,
        sensors=sensors or (),
    )
    log.info("wrote the features of %d cuts to %s", len(table), out)


@app.command()
def simulate(
    folder: Annotated[Path, Argument(metavar="DIR", help="A new or empty folder.")],
    full: Annotated[bool, Option("--full", help="At PHM2010's size: about 19 GB.")] = False,
    cuts: Annotated[int | None, Option(help="Per tool.")] = None,
    samples: Annotated[int | None, Option(help="Per cut, on average.")] = None,
    tools: Annotated[int, Option(help="From 1 to 6.")] = 6,
    seed: int = 0,
) -> None:
    """Write simulated tools in PHM2010's layout."""
    jtool.simulate(folder, full=full, cuts=cuts, samples=samples, tools=tools, seed=seed)
    log.info("wrote %d simulated tools to %s", tools, folder)


app.command()(scoring.score)
app.command()(serving.watch)
app.command()(serving.export)
app.command()(benchmark.benchmark)
