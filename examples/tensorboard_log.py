"""Log three seeds of a training to TensorBoard. It needs `pip install tensorboardX`.

Look at the curves with `tensorboard --logdir runs/tensorboard`. The data is random numbers.
"""

import jax
import numpy as np
import optax
from tensorboardX import SummaryWriter

from jtool import training
from jtool.graphs import dense_graphs
from jtool.models import Regressor, SageEncoder

x = np.random.default_rng(0).normal(size=(128, 4, 6))  # [cut, sensor, feature]
y = x[:, :, 0].mean(1)
model = Regressor(SageEncoder(width=16, pool="none"), hidden=16, dropout=0.0)
seeds = [0, 1, 2]
writers = [SummaryWriter(f"runs/tensorboard/seed-{seed}") for seed in seeds]


@jax.jit
@jax.vmap  # over the seeds
def held_out_loss(variables: dict) -> jax.Array:
    predicted = model.apply(variables, dense_graphs(x[96:]), train=False)
    return optax.squared_error(predicted, y[96:]).mean()


def log(epoch: training.Epoch) -> dict:
    held_out = held_out_loss(epoch.variables)
    for writer, loss, other in zip(writers, epoch.loss, held_out.tolist(), strict=True):
        writer.add_scalar("loss/training", loss, epoch.number)
        writer.add_scalar("loss/held out", other, epoch.number)
    return {"held_out": held_out}


graphs, optimizer = dense_graphs(x[:96]), optax.adam(1e-2)
fit = training.fit(model, graphs, y[:96], optimizer=optimizer, epochs=30, seed=seeds, callback=log)
for writer in writers:
    writer.close()
print("held-out loss of each seed:", fit.history["held_out"][-1].round(3))
