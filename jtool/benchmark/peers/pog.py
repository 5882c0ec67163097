"""POG graphs in PyTorch, from each window's sensor × sensor Gram matrix."""

import torch
from torch import Tensor

from jtool.graphs.distances import SHRINKAGE
from jtool.graphs.pog import LEVEL, MIN_WEIGHT, TIE

BLOCK_VALUES = 2**20


def centred_gram(x: Tensor) -> tuple[Tensor, Tensor]:
    """Each sensor's mean, and the Gram matrix of the rest, which no offset can swamp.

    On a CPU, blocks that stay in cache, in one buffer, are several times faster than one batch.
    """
    count, sensors, values = x.shape
    block = count if x.is_cuda else min(count, max(1, BLOCK_VALUES // (sensors * values)))
    means, grams = x.new_empty(count, sensors, 1), x.new_empty(count, sensors, sensors)
    buffer = x.new_empty(block, sensors, values)
    for part, mean, gram in zip(*(a.split(block) for a in (x, means, grams)), strict=True):
        torch.mean(part, -1, keepdim=True, out=mean)
        centred = torch.sub(part, mean, out=buffer[: len(part)])
        torch.bmm(centred, centred.mT, out=gram)
    return means, grams


def squared_distances(gram: Tensor) -> Tensor:
    own = gram.diagonal(dim1=1, dim2=2)
    return (own[:, :, None] + own[:, None]).sub_(gram, alpha=2).clamp_(min=0)


def pog_adjacency(x: Tensor, mahalanobis: list[float], cosine: list[float]) -> Tensor:
    """`jtool.graphs.pog.pog_adjacency` with its defaults, for `[window, sensor, value]`."""
    sensors = x.shape[1]
    eye = torch.eye(sensors, device=x.device)
    means, gram = centred_gram(x)
    means *= x.shape[2] ** 0.5
    squared = squared_distances(gram).add_((means - means.mT).square_())

    inverse_norm = (gram.diagonal(dim1=1, dim2=2)[..., None] + means.square()).rsqrt_()
    level = means * inverse_norm
    chord = squared_distances(gram * inverse_norm * inverse_norm.mT) + (level - level.mT).square_()

    # Woodbury, on the Gram matrix of the nodes less their mean.
    row = squared.mean(2, keepdim=True)
    total = row.mean(1, keepdim=True)
    kernel = (row + row.mT).sub_(squared).sub_(total).mul_((sensors - 1) / (sensors * total))
    whitened = torch.linalg.solve((1 - SHRINKAGE) * kernel + SHRINKAGE * eye, kernel)
    distance = squared_distances((whitened + whitened.mT).mul_((sensors - 1) / 2)).sqrt_()

    dg = sum((distance <= limit * (1 + TIE)).byte() for limit in mahalanobis)
    sg = sum((chord <= 2 * limit * (1 + TIE)).byte() for limit in cosine)
    kept = (dg * sg >= LEVEL**2 * (1 - TIE) * len(mahalanobis) * len(cosine)) * (1 - eye)
    length = squared.sqrt_().mul_(kept)
    bandwidth = length.sum((1, 2), keepdim=True) / kept.sum((1, 2), keepdim=True).clamp_(min=1)
    length /= bandwidth.clamp_(min=MIN_WEIGHT)
    return length.square_().mul_(-0.5).exp_().clamp_(min=MIN_WEIGHT).mul_(kept)
