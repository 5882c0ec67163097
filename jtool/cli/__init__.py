"""The `jtool` command. Nothing heavy is imported until a command runs."""

import logging
import sys

from jtool.cli.commands import app
from jtool.cli.process import set_up_for
from jtool.console import log, printable
from jtool.errors import JtoolError


class _Formatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        prefix = "note: " if record.levelno >= logging.WARNING else ""
        return printable(prefix + record.getMessage())


def main() -> None:
    handler = logging.StreamHandler()
    handler.setFormatter(_Formatter())
    log.addHandler(handler)
    log.setLevel(logging.INFO)
    log.propagate = False
    try:
        with set_up_for("" if "--help" in sys.argv else "".join(sys.argv[1:2])):
            app(prog_name="jtool")
    except JtoolError as error:
        sys.exit(printable(f"error: {error}"))
    except OSError as error:
        place = f"{error.filename}: " if error.filename else ""
        sys.exit(printable(f"error: {place}{error.strerror or error}"))
