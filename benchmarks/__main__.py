"""`python -m benchmarks` is the `jtool benchmark` command."""

import sys

from jtool.cli import main

sys.argv.insert(1, "benchmark")
main()
