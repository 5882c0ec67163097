"""`python -m jtool` is the `jtool` command."""

from jtool.cli import main

main()
