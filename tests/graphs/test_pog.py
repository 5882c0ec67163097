import jax
import jax.numpy as jnp
import numpy as np
import pytest

from jtool.errors import JtoolError
from jtool.graphs.distances import sensor_distances
from jtool.graphs.pog import Thresholds, fit_thresholds, pog_adjacency, pog_graphs

SHAPE = (40, 7, 24)
PAIRS = np.triu_indices(7, 1)


@pytest.fixture(autouse=True)
def no_rank_promotion():
    with jax.numpy_rank_promotion("raise"):
        yield


def random_windows(shape=SHAPE, seed=0):
    rng = np.random.default_rng(seed)
    level, swing = rng.uniform(0.1, 0.5, (2, *shape[:-1], 1))
    return (level + swing * rng.random(shape)).astype(np.float32)


@jax.jit
def fit_and_build(windows):
    return pog_adjacency(windows, fit_thresholds(windows))


def plain_distances(windows, shrinkage=0.5):
    """Equations 3 and 4 in float64, with the value × value covariance inverted outright."""
    results = []
    for f in windows.astype(float):
        covariance = np.cov(f, rowvar=False)
        sphere = np.trace(covariance) / (len(f) - 1) * np.eye(f.shape[1])
        inverse = np.linalg.inv((1 - shrinkage) * covariance + shrinkage * sphere)
        gaps, norms = f[:, None] - f[None], np.linalg.norm(f, axis=1)
        mahalanobis = np.sqrt(np.sum(gaps @ inverse * gaps, -1))
        cosine = 1 - f @ f.T / np.outer(norms, norms)
        results.append([mahalanobis, cosine, np.linalg.norm(gaps, axis=-1)])
    return np.swapaxes(results, 0, 1)


@pytest.fixture(scope="module")
def thresholds():
    with jax.numpy_rank_promotion("raise"):
        return fit_thresholds(random_windows(seed=1))


@pytest.mark.parametrize("shrinkage", [0.01, 1.0])
def test_distances_match_the_plain_formulas(shrinkage):
    x = random_windows()
    found = sensor_distances(x, shrinkage=shrinkage)
    np.testing.assert_allclose(found, plain_distances(x, shrinkage), rtol=1e-4, atol=1e-12)


@pytest.mark.parametrize("offsets", [[1] * 7, [1, 1, 1, -1, -1, 0, 2]])
def test_offsets_of_a_thousand_deviations_cancel_nothing(offsets):
    noise = np.random.default_rng(0).normal(size=SHAPE)
    x = (noise + 1000 * np.array(offsets)[:, None]).astype(np.float32)
    np.testing.assert_allclose(sensor_distances(x), plain_distances(x), rtol=1e-3, atol=1e-12)


def test_many_sensors_in_uneven_blocks(monkeypatch):
    x = random_windows((11, 20, 8))
    monkeypatch.setattr("jtool._cpu.distances.BLOCK_VALUES", 4 * x[0].size)
    np.testing.assert_allclose(sensor_distances(x), plain_distances(x), rtol=1e-4, atol=1e-12)


def test_thresholds_are_quantiles_over_pairs(thresholds):
    pairs = plain_distances(random_windows(seed=1))[:2, :, *PAIRS].reshape(2, -1)
    np.testing.assert_allclose(thresholds, np.quantile(pairs, [0.25, 0.5, 0.75], 1).T, rtol=1e-4)


def test_graphs_match_the_plain_construction(thresholds):
    x = random_windows()
    *measures, euclidean = plain_distances(x)
    dg, sg = (
        np.mean([measure <= limit for limit in np.asarray(limits)], 0) * (1 - np.eye(7))
        for measure, limits in zip(measures, thresholds, strict=True)
    )
    kept = np.sqrt(dg * sg) >= 0.5
    pog = np.zeros_like(dg)
    for weights, length, edges in zip(pog, euclidean, kept, strict=True):
        if edges.any():
            weights[edges] = np.exp(-(length[edges] ** 2) / (2 * length[edges].mean() ** 2))
    assert (kept < (dg * sg > 0)).any()
    np.testing.assert_allclose(pog_adjacency(x, thresholds), pog, rtol=1e-4)
    np.testing.assert_allclose(pog_adjacency(x, thresholds, kind="dg"), dg, rtol=1e-6)
    np.testing.assert_allclose(pog_adjacency(x, thresholds, kind="sg"), sg, rtol=1e-6)


def test_distances_and_graphs_vary(thresholds):
    x = random_windows()
    within = np.asarray(sensor_distances(x).mahalanobis)[:, *PAIRS]
    assert (within.std(1) / within.mean(1)).min() > 0.1
    assert len(np.unique(np.asarray(pog_adjacency(x, thresholds)) > 0, axis=0)) > 35


@pytest.mark.parametrize("which", list(np.ndindex(2, 3)))
def test_every_threshold_matters(thresholds, which):
    x, moved = random_windows(), np.array(thresholds)
    moved[which] *= 0.95
    before = np.count_nonzero(pog_adjacency(x, thresholds))
    assert np.count_nonzero(pog_adjacency(x, Thresholds(*moved))) < before


def test_odd_channels(thresholds):
    x = random_windows()
    x[0, 0] = 0  # dead
    x[1, 0] *= -1  # unlike every other
    x[2, 1] = x[2, 0]
    x[3] = x[3, 0]
    x[4] = 0.3
    x[5] = 0
    x[6, 0, 0] = np.nan
    weights = np.asarray(pog_adjacency(x, thresholds))
    assert np.isfinite(weights).all()
    assert not weights[:2, 0].any()
    assert weights[:2].any()
    assert weights[2, 0, 1] == pytest.approx(1)
    np.testing.assert_array_equal(weights[3:5], [1 - np.eye(7)] * 2)
    assert not weights[5:7].any()
    assert np.isfinite(fit_thresholds(x)).all()


def test_rounding_separates_no_equal_channels():
    x = np.repeat(random_windows()[:, :1], 7, 1)
    np.testing.assert_array_equal(pog_adjacency(x, fit_thresholds(x)), [1 - np.eye(7)] * len(x))


def test_one_sensor_has_no_edge():
    x = random_windows((5, 1, 24))
    np.testing.assert_array_equal(fit_and_build(x), np.zeros((5, 1, 1)))


def test_two_sensors_are_joined_by_similarity_alone():
    x = random_windows((40, 2, 24))
    joined = np.asarray(fit_and_build(x))[:, 0, 1] > 0
    cosine = plain_distances(x)[1, :, 0, 1]
    np.testing.assert_array_equal(joined, cosine <= np.quantile(cosine, 0.75))


def test_leading_axes_and_vmap(thresholds):
    x = random_windows()
    mapped = jax.jit(jax.vmap(pog_adjacency, (0, None)))(x.reshape(2, 4, 5, 7, 24), thresholds)
    np.testing.assert_allclose(mapped.reshape(40, 7, 7), pog_adjacency(x, thresholds), rtol=1e-4)


def test_graphs_tuple_holds_the_same_edges(thresholds):
    x = random_windows()
    graph = jax.tree.map(np.asarray, pog_graphs(x.reshape(4, 10, 7, 24), thresholds))
    edges, weights = slice(graph.n_edge[:-1].sum()), np.zeros((280, 7))
    weights[graph.receivers[edges], graph.senders[edges] % 7] = graph.edges[edges, 0]
    np.testing.assert_allclose(weights.reshape(40, 7, 7), pog_adjacency(x, thresholds), rtol=1e-4)
    np.testing.assert_array_equal(graph.nodes[:-1], x.reshape(280, 24))
    assert graph.n_node.tolist() == [7] * 40 + [1]


def test_weights_pass_no_gradient(thresholds):
    gradient = jax.jit(jax.grad(lambda x: jnp.sum(pog_adjacency(x, thresholds))))(np.zeros(SHAPE))
    assert not np.any(gradient)


def test_bad_input_is_refused(thresholds):
    x = random_windows()
    for message, call in {
        "did you mean 'pog'": lambda: pog_adjacency(x, thresholds, kind="pug"),
        "level": lambda: pog_adjacency(x, thresholds, level=0),
        "shrinkage": lambda: fit_thresholds(x, shrinkage=0),
        "quantiles": lambda: fit_thresholds(x, quantiles=[25, 50]),
        "no thresholds": lambda: fit_thresholds(x[:0]),
        "sensor, value": lambda: pog_adjacency(x[0, 0], thresholds),
    }.items():
        with pytest.raises(JtoolError, match=message):
            call()


def test_real_graphs_are_neither_empty_nor_complete(real_data):
    def windows(*tools):
        files = [f for tool in tools for f in sorted((real_data / "nasa_milling" / tool).glob("*"))]
        cuts = [np.loadtxt(f, delimiter=",", skiprows=3001, max_rows=2560) for f in files]
        return np.concatenate([cut.reshape(10, 256, -1).swapaxes(1, 2) for cut in cuts])

    training, held_out = windows("case01", "case07", "case09", "case13"), windows("case11")
    low, high = training.min((0, 2), keepdims=True), training.max((0, 2), keepdims=True)
    fitted = fit_thresholds((training - low) / (high - low))
    joined = np.asarray(pog_adjacency((held_out - low) / (high - low), fitted)) > 0
    sensors = joined.shape[-1]
    density = joined.sum((1, 2)) / (sensors * (sensors - 1))
    assert np.mean((density > 0) & (density < 1)) > 0.9
    assert 0.2 < density.mean() < 0.8
    assert len(np.unique(joined, axis=0)) > 10


def test_long_windows_in_uneven_blocks_give_the_plain_distances(monkeypatch):
    monkeypatch.setattr("jtool._cpu.distances.BLOCK_VALUES", 4 * 272)
    x = np.random.default_rng(0).normal(100, 1, (5, 4, 272)).astype(np.float32)
    plain = np.linalg.norm(x[:, :, None].astype(float) - x[:, None], axis=-1)
    np.testing.assert_allclose(sensor_distances(x).euclidean, plain, rtol=1e-4)
