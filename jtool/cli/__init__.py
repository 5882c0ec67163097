"""The `jtool` command. Nothing heavy is imported until a command runs."""

import logging
import os
import sys
import warnings

from jtool.cli.commands import app
from jtool.console import log, printable
from jtool.errors import JtoolError
from jtool.paths import cache_dir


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
    _keep_compiled_programs()
    try:
        app(prog_name="jtool")
    except JtoolError as error:
        sys.exit(printable(f"error: {error}"))
    except OSError as error:
        place = f"{error.filename}: " if error.filename else ""
        sys.exit(printable(f"error: {place}{error.strerror or error}"))


def _keep_compiled_programs() -> None:
    """JAX reads these when it is imported. An entry that it cannot use is compiled again."""
    os.environ.setdefault("JAX_COMPILATION_CACHE_DIR", str(cache_dir("programs")))
    os.environ.setdefault("JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS", "0")
    os.environ.setdefault("JAX_COMPILATION_CACHE_MAX_SIZE", str(2**30))
    warnings.filterwarnings("ignore", "Error (reading|writing) persistent compilation cache")
