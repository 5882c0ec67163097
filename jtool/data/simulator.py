"""Six simulated milling tools: the built-in data set, and the same written in PHM2010's layout."""

import hashlib
import io
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cache, partial
from numbers import Integral
from pathlib import Path

import numpy as np

from jtool.console import progress
from jtool.cores import usable_cores
from jtool.data import milling
from jtool.data.dataset import Cut, Dataset, Facts, Signals, Wear
from jtool.errors import JtoolError
from jtool.paths import atomic

CUTS, SAMPLES = 60, 18_000  # the built-in data set
FULL_CUTS, FULL_SAMPLES = 315, 220_000  # PHM2010's size

_LIFE_SHARES = {"c1": 0.92, "c2": 0.88, "c3": 0.76, "c4": 0.72, "c5": 0.8, "c6": 0.8}  # of the cuts
_LABELLED = ("c1", "c4", "c6")
_CUT_RANGE = (3, 999)  # one for each wear state; three digits in a file's name
_SAMPLE_RANGE = (64, 10_000_000)


@dataclass(frozen=True)
class SimulatedCut:
    """A cut that is computed when it is read, from a random stream of its own."""

    tool: str
    number: int
    samples: int
    wear_mm: tuple[float, ...]  # per flute
    seed: int

    @property
    def label(self) -> str:
        return f"simulated {self.tool} cut {self.number}"

    def fingerprint(self) -> str:
        return f"{self!r} {_version()}"

    def read(self) -> Signals:
        tool = milling.draw_tool(_stream(self.seed, self.tool, 0))
        rng = _stream(self.seed, self.tool, self.number)
        values = milling.record(tool, np.array(self.wear_mm), self.samples, rng)
        return Signals(milling.SENSORS, values)


def simulated_dataset(*, cuts: int = CUTS, samples: int = SAMPLES, seed: int = 0) -> Dataset:
    """Tools c1 to c6, each with `cuts` cuts of `samples` ± 10% samples.

    Only c1, c4 and c6 have wear labels. Every tool reaches the wear limit before its last cut.

    >>> simulated_dataset(cuts=3, samples=100).cuts[0].read().sensors[0]
    'force_x'
    """
    return _simulate(cuts, samples, seed, len(_LIFE_SHARES), None)


def write_simulated(
    folder: str | Path,
    *,
    cuts: int | None = None,
    samples: int = SAMPLES,
    seed: int = 0,
    tools: int = 6,
    lengths: Sequence[int] | np.ndarray | None = None,
) -> Path:
    """Write the first `tools` tools of `simulated_dataset` into a new or empty folder.

    `lengths` gives the exact samples of each cut, for every tool, in place of `samples`.
    `cuts` defaults to the number of lengths, or to `CUTS` without them.

    >>> len(list(write_simulated("few", cuts=3, samples=100, tools=2).rglob("c_*.csv")))
    6
    """
    if cuts is None:
        cuts = CUTS if lengths is None else len(lengths)
    dataset = _simulate(cuts, samples, seed, tools, lengths)
    folder = Path(folder)
    try:
        if folder.exists() and any(folder.iterdir()):
            raise JtoolError(f"{folder} is not empty; simulate into a new or empty folder")
        _write_facts(folder, dataset.facts)  # first: an interrupted folder says "simulated" too
        for tool, wear in dataset.wear.items():
            _write_wear(folder, tool, wear)
        with (
            progress("Simulating cuts", len(dataset.cuts)) as advance,
            ThreadPoolExecutor(min(usable_cores(), 8)) as pool,
        ):
            for _ in pool.map(partial(_write_cut, folder), dataset.cuts):
                advance(1)
    except OSError as error:
        raise JtoolError(f"cannot write simulated tools to {folder}: {error}") from error
    return folder


def _simulate(
    cuts: int, samples: int, seed: int, tools: int, lengths: Sequence[int] | np.ndarray | None
) -> Dataset:
    _check("cuts", cuts, *_CUT_RANGE)
    _check("samples", samples, *_SAMPLE_RANGE)
    _check("seed", seed, 0, 2**63 - 1)
    _check("tools", tools, 1, len(_LIFE_SHARES))
    if lengths is not None:
        if len(lengths) != cuts:
            raise JtoolError(f"{len(lengths)} lengths were given for {cuts} cuts")
        for number, length in enumerate(lengths, 1):
            _check(f"the length of cut {number}", length, *_SAMPLE_RANGE)

    numbers = np.arange(1, cuts + 1)
    recordings, labels = [], {}
    for name in list(_LIFE_SHARES)[:tools]:
        rng = _stream(seed, name, 0)
        tool = milling.draw_tool(rng)
        life = np.clip(round(cuts * (_LIFE_SHARES[name] + rng.uniform(-0.03, 0.03))), 1, cuts - 2)
        wear = milling.flank_wear(tool, numbers / (life + 0.5)).round(9)
        sizes = np.rint(samples * rng.uniform(0.9, 1.1, cuts)) if lengths is None else lengths
        recordings += [
            SimulatedCut(name, number, int(size), tuple(mm), int(seed))
            for number, size, mm in zip(numbers.tolist(), sizes, wear.tolist(), strict=True)
        ]
        if name in _LABELLED:
            labels[name] = Wear(numbers, wear)
    facts = Facts(
        sample_rate_hz=milling.SAMPLE_RATE_HZ,
        wear_unit="um",
        wear_limit_mm=milling.WEAR_LIMIT_MM,
        sensors=milling.SENSORS,
        state_last_cuts=(max(1, round(20 * cuts / FULL_CUTS)), round(200 * cuts / FULL_CUTS)),
    )
    return Dataset("simulated tools", facts, labels, tuple(recordings), simulated=True)


def _check(name: str, value: object, low: int, high: int) -> None:
    if not (isinstance(value, Integral) and low <= int(value) <= high):
        raise JtoolError(f"{name} must be a whole number from {low:,} to {high:,}, not {value}")


def _stream(seed: int, tool: str, number: int) -> np.random.Generator:
    """The random numbers of one cut or, at number 0, of the tool itself."""
    return np.random.default_rng([int(tool[1:]), number, seed])


@cache
def _version() -> str:
    """Changes with the code that computes a cut, so that no cache outlives it."""
    source = b"".join(Path(file).read_bytes() for file in (__file__, milling.__file__))
    return f"{hashlib.sha256(source).hexdigest()[:16]} numpy {np.__version__}"


def _write_facts(folder: Path, facts: Facts) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "dataset.toml").write_text(
        "simulated = true\n"
        f"sample_rate_hz = {facts.sample_rate_hz}\n"
        f'wear_unit = "{facts.wear_unit}"\n'
        f"wear_limit_mm = {facts.wear_limit_mm}\n"
        f"state_last_cuts = {list(facts.state_last_cuts or ())}\n",
        encoding="utf-8",
    )


def _write_wear(folder: Path, tool: str, wear: Wear) -> None:
    import polars as pl

    flutes = {f"flute_{i}": mm * 1000 for i, mm in enumerate(wear.mm.T, 1)}
    table = pl.DataFrame({"cut": wear.cuts, **flutes})
    with atomic(folder / tool / f"{tool}_wear.csv") as file:
        table.write_csv(file, line_terminator="\r\n", float_precision=6)


def _write_cut(folder: Path, cut: Cut) -> None:
    import polars as pl

    buffer = io.BytesIO()
    pl.DataFrame(list(cut.read().values)).write_csv(buffer, include_header=False)
    text = buffer.getvalue().replace(b".0,", b",").replace(b".0\n", b"\n")
    with atomic(folder / cut.tool / cut.tool / f"c_{cut.tool[1:]}_{cut.number:03}.csv") as file:
        file.write_bytes(text)
