"""LabVIEW's `.tdms`: the channels of all groups, scaled as the file says."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from nptdms import TdmsFile

from jtool.data.formats.arrays import Array, ArrayRecording, rate_in_settings, reading
from jtool.errors import JtoolError


@contextmanager
def open_file(path: Path) -> Iterator[ArrayRecording]:
    # Given a path, npTDMS would trust a `.tdms_index` beside it, however stale.
    with reading("TDMS"), path.open("rb") as stream, TdmsFile.open(stream) as file:
        if file.file_status.incomplete_final_segment:
            raise JtoolError("ends in the middle of a segment; it was not written to the end")
        arrays, settings = [], dict(file.properties)
        for group in file.groups():
            settings |= group.properties
            for channel in group.channels():
                name = (group.name, channel.name)
                rate = rate_in_settings(channel.properties)
                arrays.append(Array(name, channel, (len(channel),), channel.dtype, rate))
        yield ArrayRecording(arrays, settings)
