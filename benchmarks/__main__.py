"""Time jtool beside its peers: print a table, draw a chart and write JSON.

The exit status is 1 if a side failed or computed something else. A missed target is only shown.
"""

import argparse
import sys
from importlib.util import find_spec
from pathlib import Path

from jtool.errors import JtoolError

PEER_MODULES = ("torch", "torch_geometric", "pandas", "psutil")


def main(arguments: list[str] | None = None) -> int:
    """Run the command, and return its exit status."""
    parser = argparse.ArgumentParser("python -m benchmarks", description=__doc__)
    parser.add_argument("--quick", action="store_true", help="less work and fewer runs")
    parser.add_argument(
        "--json", type=Path, default="benchmark.json", metavar="FILE", help="(%(default)s)"
    )
    parser.add_argument(
        "--chart", type=Path, default="benchmark.png", metavar="FILE", help="(%(default)s)"
    )
    parser.add_argument(
        "--case",
        action="append",
        metavar="PATTERN",
        help="only the cases that match, as in 'step-*'; may be repeated",
    )
    options = parser.parse_args(arguments)
    if options.chart.suffix not in (".png", ".svg", ".pdf"):
        parser.error(f"--chart {options.chart}: the name must end in .png, .svg or .pdf")
    try:
        return _benchmark(options)
    except (JtoolError, OSError) as error:
        print(f"error: {error}", file=sys.stderr)
        return 2


def _benchmark(options: argparse.Namespace) -> int:
    if missing := [name for name in PEER_MODULES if not find_spec(name)]:
        raise JtoolError(
            f"the benchmark needs {', '.join(missing)}: run pip install -e '.[torch]' first"
        )
    from benchmarks import cases, chart, device, runner, table

    device.configure()
    chosen = cases.select(cases.collect(options.quick, device.on_gpu()), options.case or ["*"])
    with runner.empty_caches():  # after the cases have noted where their files are kept
        rows = runner.run_cases(chosen, options.json, quick=options.quick)
    table.print_table(rows)
    print(f"Wrote {options.json}")
    if chart.draw_chart(rows, options.chart):
        print(f"Wrote {options.chart}")
    return int(any(row["errors"] for row in rows))


if __name__ == "__main__":
    sys.exit(main())
