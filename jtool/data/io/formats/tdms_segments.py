"""Where a TDMS file's values lie: how far it is finished, and slices of its large chunks.

A file is a row of segments, each with one or more chunks of every channel's values. npTDMS loads
a chunk whole, and one chunk may be the whole file. Its public interface does not tell where the
chunks are, so this module, and no other, uses the list of segments that it keeps to itself.
"""

import os
from collections.abc import Iterator, Sequence
from typing import IO, Any, NamedTuple

import numpy as np
from nptdms import TdmsChannel, TdmsFile
from nptdms.base_segment import RawChannelDataChunk

_CHUNK_BYTES = 4 << 20  # a larger chunk is read in slices of this size
_INTERLEAVED, _BIG_ENDIAN = 1 << 5, 1 << 6  # flags of a segment
_LENGTH_AT, _OPEN_LENGTH = 12, b"\xff" * 8  # as it stands until the writer closes the segment


class _Run(NamedTuple):
    """A channel's values in one large chunk."""

    first: int  # the sample that it starts with
    stop: int
    offset: int
    stride: int
    byte_order: str


class Segments:
    def __init__(self, file: TdmsFile, stream: IO[bytes]) -> None:
        self._stream, self._segments = stream, file._reader._segments
        self._runs: dict[str, list[_Run]] = {}
        self._has_large = any(
            s.next_segment_pos - s.data_position > _CHUNK_BYTES * max(s.num_chunks, 1)
            for s in self._segments
        )

    def is_finished(self) -> bool:
        """Whether every value is there, even if the writer never filled in the last length."""
        if not self._segments:
            return False
        last = self._segments[-1]
        if not last.segment_incomplete:
            return last.next_segment_pos == self._stream.seek(0, os.SEEK_END)
        self._stream.seek(last.position + _LENGTH_AT)
        is_open = self._stream.read(len(_OPEN_LENGTH)) == _OPEN_LENGTH
        is_empty = not last.num_chunks and any(item.data_size for item in _with_data(last))
        return is_open and not is_empty and last.final_chunk_lengths_override is None

    def samples(self, channel: TdmsChannel) -> int:
        """A channel's length without a chunk that is still being written."""
        last = self._segments[-1]
        partial = last.final_chunk_lengths_override if last.segment_incomplete else None
        return len(channel) - (partial or {}).get(channel.path, 0)

    def load(self, channels: Sequence[TdmsChannel], span: slice) -> list[np.ndarray]:
        return [np.concatenate([*self._pieces(channel, span)])[None] for channel in channels]

    def _pieces(self, channel: TdmsChannel, span: slice) -> Iterator[np.ndarray]:
        if channel.path not in self._runs:
            self._runs[channel.path] = [*self._find_runs(channel)] if self._has_large else []
        at = span.start
        for run in self._runs[channel.path]:
            if run.stop <= at or run.first >= span.stop:
                continue
            if at < run.first:
                yield channel[at : run.first]
            step, stop = max(1, _CHUNK_BYTES // run.stride), min(run.stop, span.stop)
            for first in range(max(at, run.first), stop, step):
                yield self._slice(channel, run, first, min(step, stop - first))
            at = stop
        if at < span.stop:
            yield channel[at : span.stop]

    def _slice(self, channel: TdmsChannel, run: _Run, first: int, count: int) -> np.ndarray:
        size = channel.data_type.size
        self._stream.seek(run.offset + (first - run.first) * run.stride)
        raw = self._stream.read((count - 1) * run.stride + size)
        cells = np.ndarray(count, f"V{size}", raw, strides=run.stride).copy()
        values = channel.data_type.from_bytes(cells.view(np.uint8), run.byte_order)
        if channel.dtype.kind == "M":
            return values.as_datetime64()
        return channel._scale_data(RawChannelDataChunk.channel_data(values))

    def _find_runs(self, channel: TdmsChannel) -> Iterator[_Run]:
        first = 0
        for segment in self._segments:
            items = _with_data(segment)
            at = next((i for i, item in enumerate(items) if item.path == channel.path), None)
            if at is None:
                continue
            count, partial = items[at].number_values, segment.final_chunk_lengths_override
            whole = segment.num_chunks - (partial is not None)
            chunk = sum(item.data_size for item in items)
            # DAQmx's raw data, which has scalers, comes in chunks no larger than its buffer.
            if chunk > _CHUNK_BYTES and count and items[at].scaler_data_types is None:
                is_mixed = segment.toc_mask & _INTERLEAVED
                sizes = [item.data_type.size if is_mixed else item.data_size for item in items]
                stride = sum(sizes) if is_mixed else channel.data_type.size
                order = ">" if segment.toc_mask & _BIG_ENDIAN else "<"
                for i in range(whole):
                    offset = segment.data_position + i * chunk + sum(sizes[:at])
                    yield _Run(first + i * count, first + (i + 1) * count, offset, stride, order)
            first += whole * count + (partial or {}).get(channel.path, 0)


def _with_data(segment: Any) -> list[Any]:
    return [item for item in segment.ordered_objects if item.has_data]
