"""LabVIEW's `.tdms`: the channels of all groups, scaled as the file says."""

import logging
from contextlib import ExitStack
from pathlib import Path

from nptdms import TdmsFile

from jtool.data.io.formats.arrays import Array, ArrayRecording, rate_in_settings, reading
from jtool.data.io.formats.tdms_names import decimated, undated, with_lasting_groups
from jtool.data.io.formats.tdms_segments import Segments

_KIND = "TDMS"
_UNFINISHED = "ends in the middle of a segment; it was not written to the end"

# Each time it opens a file, npTDMS warns of an unfinished segment, which jtool judges itself, and
# prints in full any text that is not UTF-8.
for _module in ("reader", "tdms_segment", "base_segment", "types"):
    logging.getLogger(f"nptdms.{_module}").setLevel(logging.ERROR)


def open_file(path: Path, stack: ExitStack) -> ArrayRecording:
    with reading(_KIND):
        # Given a path, npTDMS would trust a `.tdms_index` beside it, however stale.
        stream = stack.enter_context(path.open("rb"))
        file = stack.enter_context(TdmsFile.open(stream))
        return _recording(file, Segments(file, stream))


def _recording(file: TdmsFile, segments: Segments) -> ArrayRecording:
    arrays = [
        Array(
            (group.name, channel.name),
            segments.load,
            channel,
            (segments.samples(channel),),
            channel.dtype,
            rate_in_settings(channel.properties),
            str(channel.properties.get("unit_string", "")),
        )
        for group in file.groups()
        for channel in group.channels()
        if channel.dtype.kind not in "OV"  # texts, and channels that never had a value
    ]
    copies = {a.key: f"{undated(a.path[0])}/{a.path[1]}" for a in decimated(arrays)}
    arrays = [array for array in arrays if array.key not in copies]
    settings, thinned = dict(file.properties), {channel.group_name for channel in copies}
    for group in file.groups():
        if group.name not in thinned - {array.path[0] for array in arrays}:
            settings |= group.properties
    return ArrayRecording(
        _KIND,
        with_lasting_groups(arrays),
        settings,
        skipped=[*copies.values()],
        unfinished="" if segments.is_finished() else _UNFINISHED,
    )
