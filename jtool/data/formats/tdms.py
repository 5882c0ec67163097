"""LabVIEW's `.tdms`: the channels of all groups, scaled as the file says."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from nptdms import TdmsFile

from jtool.data.formats.arrays import Array, ArrayRecording, rate_in_settings, reading
from jtool.data.formats.tdms_segments import Segments

_KIND = "TDMS"
_UNFINISHED = "ends in the middle of a segment; it was not written to the end"


@contextmanager
def open_file(path: Path) -> Iterator[ArrayRecording]:
    with ExitStack() as stack:
        with reading(_KIND):
            # Given a path, npTDMS would trust a `.tdms_index` beside it, however stale.
            stream = stack.enter_context(path.open("rb"))
            file = stack.enter_context(TdmsFile.open(stream))
            recording = _recording(file, Segments(file, stream))
        yield recording


def _recording(file: TdmsFile, segments: Segments) -> ArrayRecording:
    arrays, settings = [], dict(file.properties)
    for group in file.groups():
        settings |= group.properties
        arrays += [
            Array(
                (group.name, channel.name),
                segments.load,
                channel,
                (segments.samples(channel),),
                channel.dtype,
                rate_in_settings(channel.properties),
                str(channel.properties.get("unit_string", "")),
            )
            for channel in group.channels()
        ]
    unfinished = "" if segments.is_finished() else _UNFINISHED
    return ArrayRecording(_KIND, arrays, settings, unfinished=unfinished)
