import subprocess
import sys
import threading
from dataclasses import dataclass, field

import numpy as np
import pytest

from jtool.data import streaming
from jtool.data.dataset import Dataset, Facts, Signals
from jtool.data.extraction import extract_table, read_ahead
from jtool.errors import JtoolError
from jtool.features import NAMES
from jtool.features.cuts import of_cut
from jtool.paths import cache_dir


@dataclass
class MemoryCut:
    number: int
    sensors: tuple = ("Fx", "Fy")
    samples: int = 2500
    spoil: float = 0.0
    tool: str = "t"
    reads: int = 0
    was_read: threading.Event = field(default_factory=threading.Event)

    @property
    def label(self):
        return f"cut{self.number}.csv"

    def fingerprint(self):
        return repr((self.number, self.sensors, self.samples, self.spoil))

    def read(self):
        self.reads += 1
        self.was_read.set()
        noise = np.random.default_rng(self.number).normal(size=self.samples)
        values = np.float32([noise + 10 * ("y" in name.lower()) for name in self.sensors])
        values[0, self.samples // 2] += self.spoil
        return Signals(self.sensors, values)


def dataset(cuts, rate=250.0):
    return Dataset("tools", Facts(sample_rate_hz=rate), {}, tuple(cuts))


@pytest.fixture(autouse=True)
def empty_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("JTOOL_CACHE_DIR", str(tmp_path / "cache"))


def test_rows_follow_the_cuts_and_equal_one_cut_in_memory():
    cuts = [MemoryCut(number, samples=2000 + 300 * number) for number in range(1, 12)]
    table = extract_table(dataset(cuts))
    assert (table.sensors, table.features) == (("Fx", "Fy"), NAMES)
    assert table.cuts.tolist() == list(range(1, 12))
    assert table.values.dtype == np.float32
    expected = [of_cut(cut.read().values, 250.0) for cut in cuts]
    np.testing.assert_array_equal(table.values, expected)
    assert extract_table(Dataset("table", Facts(), {}, table=table)) is table


def test_only_new_changed_and_damaged_cuts_are_read_again():
    cuts = [MemoryCut(number) for number in range(3)]
    first = extract_table(dataset(cuts))
    cuts.append(MemoryCut(3))
    cuts[1].samples += 1
    extract_table(dataset(cuts))
    assert [cut.reads for cut in cuts] == [1, 2, 1, 1]

    cuts[1].samples -= 1
    for damage in (lambda b: b[:-1] + bytes([b[-1] ^ 1]), lambda b: b[:-4], lambda b: b""):
        for entry in cache_dir("features").iterdir():
            entry.write_bytes(damage(entry.read_bytes()))
        np.testing.assert_array_equal(extract_table(dataset(cuts[:3])).values, first.values)
    assert cuts[0].reads == 4


def test_the_rate_and_the_settings_are_part_of_the_key():
    cut = MemoryCut(1, samples=900)
    for _ in range(2):
        extract_table(dataset([cut]))
        extract_table(dataset([cut], rate=500))
        extract_table(dataset([cut]), whole=True)
        extract_table(dataset([cut]), frame=2048)
    assert cut.reads == 4


def test_an_unwritable_cache_does_not_stop_the_work(tmp_path):
    (tmp_path / "cache").write_text("a file, where a folder should be")
    assert np.isfinite(extract_table(dataset([MemoryCut(1)])).values).all()


def test_a_cached_run_does_not_load_jax():
    extract_table(dataset([MemoryCut(1)]))
    script = f"""
import sys
from types import SimpleNamespace
from jtool.data.dataset import Dataset, Facts
from jtool.data.extraction import extract_table
cut = SimpleNamespace(tool="t", number=1, fingerprint=lambda: {MemoryCut(1).fingerprint()!r})
extract_table(Dataset("tools", Facts(sample_rate_hz=250), {{}}, (cut,)))
assert "jax" not in sys.modules
"""
    subprocess.run([sys.executable, "-c", script], check=True)


def test_sensors_are_matched_by_name():
    cuts = [MemoryCut(1), MemoryCut(2, ("FY", "fx"))]
    for _ in ("computed", "cached"):
        means = extract_table(dataset(cuts)).values[..., 0]
        np.testing.assert_allclose(means, [[0, 10]] * 2, atol=0.2)
    for signals in read_ahead(cuts):
        assert signals.sensors == ("Fx", "Fy")
        np.testing.assert_allclose(signals.values.mean(axis=1), [0, 10], atol=0.2)


def test_other_sensors_are_an_error_that_names_both_files():
    cuts = [MemoryCut(1), MemoryCut(2, ("Fx", "Fz"))]
    for work in [lambda: extract_table(dataset(cuts))] * 2 + [lambda: list(read_ahead(cuts))]:
        with pytest.raises(JtoolError, match=r"cut2.csv has the sensors Fx, Fz, but cut1.csv"):
            work()


def test_what_is_missing_is_named():
    with pytest.raises(JtoolError, match=r"--sample-rate.*sample_rate_hz in dataset.toml"):
        extract_table(dataset([MemoryCut(1)], rate=None))
    with pytest.raises(JtoolError, match="no cuts"):
        extract_table(dataset([]))
    empty = MemoryCut(7)
    empty.read = lambda: Signals(("Fx",), np.zeros((1, 0), np.float32))
    with pytest.raises(JtoolError, match=r"cut7.csv"):
        extract_table(dataset([empty]))


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("samples", [900, 2500])
def test_a_corrupt_cut_spoils_only_its_own_sensor(samples):
    cuts = [MemoryCut(1, samples=samples, spoil=spoil) for spoil in (0, np.nan, np.inf, 1e34)]
    values = extract_table(dataset(cuts)).values
    assert np.isfinite(values[:, 0]).all(axis=1).tolist() == [True, True, True, False]
    np.testing.assert_array_equal(values[1:, 1], values[[0, 0, 0], 1])


def test_reading_runs_ahead_but_only_as_far_as_memory_allows(monkeypatch):
    monkeypatch.setattr(streaming, "usable_cores", lambda: 2)
    monkeypatch.setattr(streaming, "AHEAD_BYTES", 3 * 2 * 2500 * 4)
    cuts = [MemoryCut(number) for number in range(20)]
    reading = read_ahead(cuts)
    next(reading)
    assert cuts[3].was_read.wait(30)
    reading.close()
    assert not any(cut.reads for cut in cuts[4:])


def test_large_cuts_after_a_small_one_are_not_all_read_at_once(monkeypatch):
    monkeypatch.setattr(streaming, "usable_cores", lambda: 2)
    monkeypatch.setattr(streaming, "AHEAD_BYTES", 10_000)
    cuts = [MemoryCut(0, samples=10), *(MemoryCut(number) for number in range(1, 40))]
    for place, _ in enumerate(read_ahead(cuts)):
        assert sum(cut.reads for cut in cuts[place + 1 :]) <= 4
    assert [cut.reads for cut in cuts] == [1] * 40


def test_cuts_that_tell_their_size_are_read_ahead_only_if_they_fit(monkeypatch):
    monkeypatch.setattr(streaming, "usable_cores", lambda: 128)
    monkeypatch.setattr(streaming, "AHEAD_BYTES", 1000)
    monkeypatch.setattr(MemoryCut, "stored_bytes", lambda cut: 8 * cut.samples, raising=False)
    cuts = [MemoryCut(0, samples=10), *(MemoryCut(number) for number in range(1, 10))]
    for place, _ in enumerate(read_ahead(cuts)):
        assert not any(cut.reads for cut in cuts[place + 1 :])


def test_every_core_reads_a_cut_and_works_on_one(monkeypatch):
    monkeypatch.setattr(streaming, "usable_cores", lambda: 24)
    reading, working = threading.Barrier(24, timeout=30), threading.Barrier(24, timeout=30)
    cuts = [MemoryCut(number, samples=10) for number in range(25)]
    for cut in cuts[1:]:
        cut.read = lambda read=cut.read: (reading.wait(), read())[1]
    turns = streaming.map_cuts(lambda place, _: working.wait() if place else -1, cuts)
    assert sorted(turns) == list(range(-1, 24))
