"""One epoch of `state-paper` at the size of raw PHM2010, on simulated cuts: time and memory.

python -m benchmarks.epoch   (Linux; it needs 6 GB of disk for the memory map)
"""

import threading
import time
from dataclasses import replace

import psutil

from jtool.config.loading import load_config
from jtool.data import simulator
from jtool.tasks.experiment import prepare

SAMPLES = 270_000  # per cut, so that the three labelled tools give about 20,000 training samples


def main() -> None:
    own, process = [0], psutil.Process()

    def watch() -> None:
        while True:
            memory = process.memory_info()
            own[0] = max(
                own[0], memory.rss - memory.shared
            )  # mapped pages are the kernel's to drop
            time.sleep(0.02)

    threading.Thread(target=watch, daemon=True).start()
    dataset = simulator.simulated_dataset(cuts=simulator.FULL_CUTS, samples=SAMPLES)
    cuts = tuple(
        c for c in dataset.cuts if c.tool in dataset.wear or (c.tool, c.number) == ("c2", 1)
    )
    experiment = prepare(
        load_config("state-paper", {"train.epochs": 1}), replace(dataset, cuts=cuts), ["c2"]
    )
    (model,) = experiment.fit([0])
    experiment.predict(model)
    counts = model.details["samples"].values()
    recorded, made = (sum(state[key] for state in counts) for key in ("rows", "made"))
    print(
        f"{recorded:,} simulated samples of 10 × 7 × {model.spec.config.state.window} and {made:,} "
        f"synthetic ones: the epoch took {model.epoch_seconds:.0f} s, and the process's own memory "
        f"peaked at {own[0] / 1e9:.2f} GB"
    )


if __name__ == "__main__":
    main()
