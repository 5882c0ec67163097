"""The features of cuts as a step of a scikit-learn pipeline."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from jtool.errors import JtoolError
from jtool.features.cuts import feature_names, of_cut
from jtool.features.settings import FRAME, Settings


@dataclass(repr=False, eq=False)
class CutFeatures(TransformerMixin, BaseEstimator):
    """Turns cuts into a matrix `[cut, sensor × feature]`, with the columns of a feature table.

    Cuts are an array `[cut, sensor, sample]`, or a list of arrays `[sensor, sample]` of any
    lengths. `sample_rate` is in Hz, `sensors` names the rows of a cut, and the other parameters
    are the keywords of `of_cut`. Fitting learns nothing but the number of sensors.

    >>> import numpy as np
    >>> cuts = [np.random.default_rng(0).normal(size=(2, n)) for n in (3000, 4000, 5000)]
    >>> step = CutFeatures(50_000, sensors=["force", "sound"])
    >>> step.fit_transform(cuts).shape
    (3, 60)
    >>> step.get_feature_names_out()[33]
    'sound.rms'
    """

    sample_rate: float
    _: KW_ONLY
    sensors: Sequence[str] | None = None
    whole: bool = False
    frame: int = FRAME
    bands: Sequence[tuple[float, float]] = ()
    harmonics: int = 0
    tooth_passing_hz: float | None = None
    spindle_rpm: float | None = None
    teeth: int | None = None
    wavelet: str | None = None
    wavelet_level: int = 3
    own: Any = ()

    def fit(self, X: Any, y: Any = None) -> Self:
        """Check the settings, and note how many sensors the cuts `X` have. `y` is not used."""
        count = len(_cuts(X, None if self.sensors is None else len(self.sensors))[0])
        numbered = [f"sensor_{i + 1}" for i in range(count)]
        self.features_ = feature_names(self.sample_rate, **self._keywords())
        self.sensors_ = tuple(numbered if self.sensors is None else self.sensors)
        return self

    def transform(self, X: Any) -> np.ndarray:
        """A float32 row for each cut in `X`: the first sensor's features, then the second's."""
        check_is_fitted(self)
        cuts, keywords = _cuts(X, len(self.sensors_)), self._keywords()
        return np.stack([of_cut(cut, self.sample_rate, **keywords).ravel() for cut in cuts])

    def get_feature_names_out(self, input_features: Sequence[str] | None = None) -> np.ndarray:
        """The columns' names, `<sensor>.<feature>`. `input_features` renames the sensors."""
        check_is_fitted(self)
        sensors = self.sensors_ if input_features is None else input_features
        if len(sensors) != len(self.sensors_):
            raise JtoolError(f"input_features must name the {len(self.sensors_)} sensors")
        return np.array([f"{s}.{feature}" for s in sensors for feature in self.features_], object)

    def _keywords(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in Settings.model_fields}

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.two_d_array, tags.input_tags.three_d_array = False, True
        tags.input_tags.allow_nan, tags.transformer_tags.preserves_dtype = True, ["float32"]
        return tags


def _cuts(given: Any, sensors: int | None) -> list[np.ndarray]:
    """The cuts, which must all have so many `sensors`, or else as many as the first."""
    cuts = [np.asarray(cut) for cut in given]
    if not cuts:
        raise JtoolError("there are no cuts")
    for i, cut in enumerate(cuts):
        if cut.ndim != 2 or not cut.size or len(cut) != (sensors or len(cuts[0])):
            rows = sensors or (len(cuts[0]) if i else "sensor")
            raise JtoolError(f"cut {i} needs the shape [{rows}, sample], not {cut.shape}")
    return cuts
