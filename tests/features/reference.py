"""The features as their definitions state them, in float64 NumPy, one signal at a time."""

import numpy as np
from scipy import stats

from jtool.features import NAMES


def reference(x, rate):
    return np.apply_along_axis(_one, -1, np.asarray(x, np.float64), rate)


def _one(x, rate):
    s = np.abs(np.fft.rfft(x)) / len(x)
    f = np.fft.rfftfreq(len(x), 1 / rate)
    k = len(s)
    rms, mean_abs, peak = np.sqrt(np.mean(x**2)), np.abs(x).mean(), np.abs(x).max()
    root_amplitude = np.sqrt(np.abs(x)).mean() ** 2
    centroid = s @ f / s.sum()
    deviation = np.sqrt(s @ (f - centroid) ** 2 / k)
    values = {
        "mean": x.mean(),
        "std": x.std(),
        "variance": x.var(),
        "rms": rms,
        "mean_abs": mean_abs,
        "max": x.max(),
        "min": x.min(),
        "peak_to_peak": np.ptp(x),
        "skewness": stats.skew(x),
        "kurtosis": stats.kurtosis(x, fisher=False),
        "root_amplitude": root_amplitude,
        "crest_factor": peak / rms,
        "impulse_factor": peak / mean_abs,
        "peak": peak,
        "form_factor": rms / mean_abs,
        "clearance_factor": peak / root_amplitude,
        "shape_factor": np.ptp(x) / rms,
        "spectral_mean": s.mean(),
        "spectral_centroid": centroid,
        "frequency_deviation": deviation,
        "frequency_spread": s @ np.sqrt(np.abs(f - centroid)) / (k * np.sqrt(deviation)),
        "fourth_moment_frequency": np.sqrt(s @ f**4 / (s @ f**2)),
        "spectral_form_factor": s @ f**2 / np.sqrt(s.sum() * (s @ f**4)),
        "frequency_variation": deviation / centroid,
        "frequency_skewness": s @ (f - centroid) ** 3 / (k * deviation**3),
        "frequency_kurtosis": s @ (f - centroid) ** 4 / (k * deviation**4),
        "energy_concentration": (s @ f**2) ** 2 / (s @ f**4),
        "amplitude_variance": s.var(),
        "amplitude_skewness": stats.skew(s),
        "amplitude_kurtosis": stats.kurtosis(s, fisher=False),
    }
    return np.array([values[name] for name in NAMES])


def errors(actual, expected):
    """Each feature's worst error: relative, or for a mean or skewness near 0, in its own unit."""
    column = dict(zip(NAMES, np.moveaxis(expected, -1, 0), strict=True))
    units = {
        "mean": column["std"],
        "skewness": 1,
        "amplitude_skewness": 1,
        "frequency_skewness": column["spectral_mean"] ** -0.5,
    }
    return {
        name: float(np.max(abs(got - want) / np.maximum(abs(want), units.get(name, 0))))
        for (name, want), got in zip(column.items(), np.moveaxis(actual, -1, 0), strict=True)
    }


def assert_close(actual, expected, tolerance=1e-3):
    assert actual.shape == expected.shape
    found = errors(np.asarray(actual), expected)
    assert not {name: error for name, error in found.items() if not error <= tolerance}


def signals(length, seed=0):
    """Rows that are hard in different ways, all with some noise."""
    rng = np.random.default_rng(seed)
    noise = rng.normal(size=(7, length))
    tone = np.sin(0.0653 * np.arange(length)) + 0.3 * np.sin(0.71 * np.arange(length))
    rows = [
        noise[0],
        noise[1] + 1000,
        tone + 0.01 * noise[2],
        1e-6 * (tone + noise[3] ** 2),
        np.round(2e6 * (tone + noise[4]) + 4e6),
        1e-12 * (noise[5] - 3),
        1e12 * np.exp(noise[6]),
    ]
    return np.array(rows, np.float32)
