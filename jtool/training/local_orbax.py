"""orbax, made to work in one process alone, and to fail the way a file does.

Under `jax.distributed`, orbax waits for all processes at each save and restore, and only process 0
writes NumPy arrays. jtool's arrays belong to one process, whichever that is.
"""

import logging
import os
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import jax
import numpy as np
import orbax.checkpoint as ocp
import tensorstore as ts

_OS_ERROR = re.compile(r"(?:OS error |os_error_code=')(\d+)")  # older and newer tensorstore


@contextmanager
def checkpointer(path: Path) -> Iterator[ocp.Checkpointer]:
    """A checkpointer of NumPy arrays at `path`. A failure of the disk is a plain `OSError`."""
    here = jax.process_index()
    alone = ocp.options.MultiprocessingOptions(primary_host=here, active_processes={here})
    registry = ocp.type_handlers.create_type_handler_registry((np.ndarray, _OwnArrays()))
    try:
        with _silenced():
            handler = ocp.PyTreeCheckpointHandler(
                multiprocessing_options=alone, type_handler_registry=registry
            )
            with ocp.Checkpointer(handler, multiprocessing_options=alone) as opened:
                yield opened
    except ValueError as error:  # which is what tensorstore raises for everything
        if not (found := _OS_ERROR.search(str(error))):
            raise
        code = int(found[1])
        code = OSError(code, "", None, code).errno or code  # translates a code of Windows
        raise OSError(code, os.strerror(code), str(path)) from error


class _OwnArrays(ocp.type_handlers.NumpyHandler):
    """Writes from any process what orbax writes from process 0."""

    async def serialize(
        self, values: Sequence[np.ndarray], infos: Sequence[Any], args: Any = None
    ) -> list[Any]:
        # One commit for all arrays, so that no write is still under way after a failure.
        transaction = ts.Transaction(atomic=True)
        for value, info in zip(values, infos, strict=True):
            spec = ocp.type_handlers.get_json_tspec_write(
                info,
                use_ocdbt=True,
                global_shape=value.shape,
                local_shape=value.shape,
                dtype=value.dtype,
                process_index=0,
            )
            array = await ts.open(
                spec,
                create=True,
                dtype=value.dtype,
                context=info.ts_context,
                transaction=transaction,
            )
            await array.write(value)
        await transaction.commit_async()
        return []


@contextmanager
def _silenced() -> Iterator[None]:
    """orbax logs each error with a traceback before raising it, and warns of unused features."""

    def unless_from_orbax(record: logging.LogRecord) -> bool:
        return "orbax" not in Path(record.pathname).parts

    logger = logging.getLogger("absl")
    logger.addFilter(unless_from_orbax)
    try:
        yield
    finally:
        logger.removeFilter(unless_from_orbax)
