"""Write named columns as acquisition software does, with their sample rate where it can."""

import struct

import h5py
import nptdms
import numpy as np
import polars as pl
import scipy.io


def timed(columns, rate, name="time"):
    return {name: np.arange(len(next(iter(columns.values())))) / rate} | columns


def rows(columns, separator, lead=""):
    cells = zip(*(column.tolist() for column in columns.values()), strict=True)
    return "".join(lead + separator.join(map(repr, row)) + "\n" for row in cells)


def text(separator):
    def write(path, columns, rate):
        columns = timed(columns, rate)
        path.write_text(separator.join(columns) + "\n" + rows(columns, separator))

    return write


def dynoware(path, columns, rate):
    top = f"DynoWare,Version 3.2\nPath:,C:\\Data\\\nSampling rate [Hz]:,{rate}\nCycle No:,1\n"
    names = f"Time,{','.join(columns)}\ns{',N' * len(columns)}\n"
    path.write_text(top + names + rows(timed(columns, rate), ","), newline="\r\n")


def dynoware_commas(path, columns, rate):
    """As under a locale with decimal commas."""
    dynoware(path, columns, rate)
    path.write_bytes(path.read_bytes().replace(b".", b",").replace(b"Version 3,", b"Version 3."))


def lvm(path, columns, rate):
    """In two segments, without times, and with decimal commas."""
    count = len(columns)
    header = (
        f"\t\nChannels\t{count}\nSamples" + "\t1" * count + "\nDelta_X" + f"\t{1 / rate:E}" * count
    )
    header += "\n***End_of_Header***\nX_Value\t" + "\t".join(columns) + "\tComment\n"
    first, _, rest = rows(columns, "\t", lead="\t").partition("\n")
    body = f"{header}{first}\tstart\n{header}{rest}".replace(".", ",")
    path.write_text(f"LabVIEW Measurement\t\nX_Columns\tNo\n***End_of_Header***\t\n{body}")


def tdms(path, columns, rate):
    channels = [
        nptdms.ChannelObject("Mill", name, column, {"wf_increment": 1 / rate})
        for name, column in columns.items()
    ]
    with nptdms.TdmsWriter(path) as writer:
        writer.write_segment(channels)


def tdms_segment(columns, *, chunks=1, interleaved=False, order="<", is_open=False):
    """The bytes of a segment of float64 channels, laid out in ways that npTDMS does not write."""
    count = len(next(iter(columns.values()))) // chunks
    meta = struct.pack(f"{order}I", len(columns))
    for name in columns:
        path = f"/'g'/'{name}'".encode()
        meta += struct.pack(f"{order}I{len(path)}sIIIQI", len(path), path, 20, 10, 1, count, 0)
    values = np.array([*columns.values()], f"{order}f8").reshape(len(columns), chunks, count)
    data = values.transpose((1, 2, 0) if interleaved else (1, 0, 2)).tobytes()
    flags = 0b1110 | interleaved << 5 | (order == ">") << 6
    length = 2**64 - 1 if is_open else len(meta + data)
    lead = b"TDSm" + struct.pack("<I", flags) + struct.pack(f"{order}IQQ", 4713, length, len(meta))
    return lead + meta + data


def mat(path, columns, rate):
    scipy.io.savemat(path, {"run": columns | {"by": "me"}, "Fs": rate}, do_compression=True)


def mat_matrix(path, columns, rate):
    names = np.array(list(columns), object)
    scipy.io.savemat(path, {"x": np.stack([*columns.values()]), "channels": names, "fs": rate})


def mat73(path, columns, rate):
    with h5py.File(path, "w", userblock_size=512) as file:
        file["data"], file["fs"] = np.stack([*columns.values()]), [[float(rate)]]
        texts = {f"#refs#/{i}": name for i, name in enumerate(columns)} | {"note": "x" * 40}
        for key, value in texts.items():
            file[key] = np.frombuffer(value.encode("utf-16-le"), "<u2")[:, None]
            file[key].attrs["MATLAB_class"] = np.bytes_("char")
        cells = [[file[f"#refs#/{i}"].ref] for i in range(len(columns))]
        names = file.create_dataset("names", data=cells, dtype=h5py.ref_dtype)
        names.attrs["MATLAB_class"] = np.bytes_("cell")
    with path.open("r+b") as file:
        file.write(b"MATLAB 7.3 MAT-file".ljust(124) + b"\0\2IM")


def records(columns, rate):
    columns = timed(columns, rate)
    return np.rec.fromarrays([*columns.values()], names=[*columns])


def npy(path, columns, rate):
    np.save(path, records(columns, rate))


def h5(path, columns, rate):
    with h5py.File(path, "w") as file:
        file.attrs["sample_rate_hz"] = rate
        file["gains"] = [1.0, 2.0]
        for name, column in columns.items():
            file.create_dataset(f"signals/{name}", data=column, compression="gzip")


def h5_records(path, columns, rate):
    with h5py.File(path, "w") as file:
        file["table"] = records(columns, rate)


def parquet(path, columns, rate):
    frame = pl.DataFrame(timed(columns, rate / 1000, "Time [ms]"))
    frame.with_row_index("__index_level_0__").with_columns(by=pl.lit("me")).write_parquet(path)


WRITERS = {
    "1.tsv": text("\t"),
    "1.txt": text(" "),
    "dynoware1.csv": dynoware,
    "commas1.csv": dynoware_commas,
    "1.dat": text(" "),
    "1.lvm": lvm,
    "1.tdms": tdms,
    "1.mat": mat,
    "matrix1.mat": mat_matrix,
    "large1.mat": mat73,
    "1.npy": npy,
    "1.h5": h5,
    "records1.hdf5": h5_records,
    "1.parquet": parquet,
}
