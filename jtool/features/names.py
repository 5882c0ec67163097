"""The features' names, in column order."""

import re

NAMES = (
    "mean",
    "std",
    "variance",
    "rms",
    "mean_abs",
    "max",
    "min",
    "peak_to_peak",
    "skewness",
    "kurtosis",
    "root_amplitude",
    "crest_factor",
    "impulse_factor",
    "peak",
    "form_factor",
    "clearance_factor",
    "shape_factor",
    "spectral_mean",
    "spectral_centroid",
    "frequency_deviation",
    "frequency_spread",
    "fourth_moment_frequency",
    "spectral_form_factor",
    "frequency_variation",
    "frequency_skewness",
    "frequency_kurtosis",
    "energy_concentration",
    "amplitude_variance",
    "amplitude_skewness",
    "amplitude_kurtosis",
)

OWN = "own_"  # starts the name of each feature from a user's function
_FURTHER = re.compile(rf"band_[\dp]+_[\dp]+hz|harmonic_\d+x[\dp]+hz|wavelet_\w+_[ad]+|{OWN}\w+")


def band(low: float, high: float) -> str:
    return f"band_{_number(low)}_{_number(high)}hz"


def harmonic(order: int, frequency: float) -> str:
    return f"harmonic_{order}x{_number(frequency)}hz"


def packets(wavelet: str, level: int) -> list[str]:
    """Each is named by its path, in which "a" is the low-pass filter and "d" the high-pass one."""
    paths = (f"{place:0{level}b}" for place in by_frequency(level))
    return [f"wavelet_{wavelet}_{path.replace('0', 'a').replace('1', 'd')}" for path in paths]


def by_frequency(level: int) -> list[int]:
    """The packets' places from the lowest band up: a Gray code, as each high pass mirrors one."""
    return [i ^ i >> 1 for i in range(2**level)]


def is_further(name: str) -> bool:
    """Whether a column is named like one of the optional sets, or a user's own feature."""
    return bool(_FURTHER.fullmatch(name))


def _number(value: float) -> str:
    """With "p" for the point, which in a table's column ends the sensor's name."""
    return f"{value:.4f}".rstrip("0").rstrip(".").replace(".", "p")
