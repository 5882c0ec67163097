"""What `jtool benchmark` does: check the request, run the cases, and show their rows."""

import tempfile
from collections.abc import Sequence
from importlib.util import find_spec
from pathlib import Path

import psutil

from jtool.benchmark.case import Case
from jtool.benchmark.sizes import Sizes
from jtool.console import log
from jtool.errors import JtoolError

PEER_MODULES = ("torch", "torch_geometric", "pandas")


def run(sizes: Sizes, patterns: Sequence[str], json_file: Path, chart_file: Path) -> bool:
    """Print a table, write the JSON and draw the chart. False if any side failed."""
    if chart_file.suffix not in (".png", ".svg", ".pdf"):
        raise JtoolError(f"--chart {chart_file}: the name must end in .png, .svg or .pdf")
    if missing := [name for name in PEER_MODULES if not find_spec(name)]:
        raise JtoolError(
            f"the benchmark needs {', '.join(missing)}: install jtool with its torch extra, "
            "as in pip install '.[torch]'"
        )
    from jtool.benchmark import cases, chart, device, runner, table

    device.configure()
    chosen = cases.select(cases.collect(sizes, device.on_gpu()), patterns)
    _check_memory(chosen)
    _check_writable(json_file)
    _check_writable(chart_file)
    if sizes.own and (same := [case.name for case in chosen if not case.own_size]):
        log.warning("the given sizes do not change %s", ", ".join(same))
    with runner.empty_caches():  # after the cases have noted where their files are kept
        rows = runner.run_cases(chosen, json_file, quick=sizes.quick)
    table.print_table(rows)
    print(f"Wrote {json_file}")
    if chart.draw_chart(rows, chart_file):
        print(f"Wrote {chart_file}")
    return not any(row["errors"] for row in rows)


def _check_memory(cases: Sequence[Case]) -> None:
    total = psutil.virtual_memory().total
    for case in cases:
        if case.own_size and case.bytes_needed > total:
            raise JtoolError(
                f"{case.name} ({case.work}) needs about {case.bytes_needed / 1e9:,.0f} GB, and "
                f"this machine has {total / 1e9:,.0f} GB: give smaller sizes, or other cases"
            )


def _check_writable(path: Path) -> None:
    """Fail now, and not after minutes of timing."""
    if path.is_dir():
        raise JtoolError(f"{path}: is a folder; give a file's name")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=path.parent).close()
    except OSError as error:
        raise JtoolError(f"{path}: cannot be written ({error.strerror or error})") from None
