"""One of the two processes of `test_distributed`: `ADDRESS NUMBER DATA`, in the output folder."""

import sys
from pathlib import Path

import jax
import numpy as np
import pytest

import jtool
from jtool.studies import cluster
from jtool.training import checkpoints

address, number, data = sys.argv[1], int(sys.argv[2]), sys.argv[3]
jax.distributed.initialize(address, 2, number, coordinator_bind_address=address)
cluster.meet("joined")
SETTINGS = {"model.kind": "ridge", "model.trees": 2, "inference.folds": 0}


def train(out):
    run = jtool.train("wear", data, test="c", out=out, settings=SETTINGS)
    assert jtool.predict(run, data, tools="c").equals(run.predictions)
    return run


train("same")
train(f"own-{number}")
cluster.meet("trained")
if number == 1:
    assert jtool.load(train("same")).sensors  # as a process does that comes late
    checkpoints.INTERVAL_S = 0
    checkpoint = checkpoints.Checkpoint(Path("checkpoints"))
    checkpoint.offer(np.float32([1, 2]), {"loss": [0.5]})
    assert checkpoint.restore(np.zeros(2), {"loss": []})[0].tolist() == [1, 2]
    with pytest.raises(jtool.JtoolError, match="not empty"):
        jtool.train("wear", data, test="a", out="same", settings=SETTINGS)
with pytest.raises(jtool.JtoolError, match="processes of this study differ"):
    jtool.compare("wear-default", data, out="study", test="ac"[number], quick=True)
