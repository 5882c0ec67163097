"""From a folder of your own recordings to predictions. The signals here are simulated."""

import tempfile
from pathlib import Path

import numpy as np

import jtool

LIVES = {"tool1": 10, "tool2": 13, "tool3": 12}  # cuts until 0.3 mm of wear
rng = np.random.default_rng(0)


def record(wear_mm: float) -> np.ndarray:
    """One cut `[sensor, sample]`: a force and a vibration that grow with wear."""
    teeth = np.abs(np.sin(np.arange(2048) / 10))
    return np.stack([(100 + 400 * wear_mm) * teeth, rng.normal(0, 1 + 5 * wear_mm, 2048)])


with tempfile.TemporaryDirectory() as folder:
    # A folder per tool, a file per cut, and one sheet of measured wear.
    data, sheet = Path(folder, "data"), ["tool,cut,wear_mm"]
    for tool, life in LIVES.items():
        (data / tool).mkdir(parents=True)
        for cut in range(1, life + 2):
            wear_mm = 0.3 * cut / life
            file = data / tool / f"cut{cut}.csv"
            np.savetxt(file, record(wear_mm).T, "%.4f", ",", header="force,vibration", comments="")
            sheet.append(f"{tool},{cut},{wear_mm:.3f}")
    (data / "wear.csv").write_text("\n".join(sheet))
    (data / "dataset.toml").write_text("sample_rate_hz = 10000\nwear_limit_mm = 0.3\n")

    # Without `settings`, this trains the default graph network.
    run = jtool.train(
        "rul", data, test="tool3", out=Path(folder, "run"), settings={"model.kind": "ridge"}
    )
    print(jtool.predict(run, data, tools="tool3").select("cut", "rul_true", "rul_pred"))
    model = jtool.load(run)

# A new tool, straight from memory.
state = model.initial_state()
for cut in range(1, 4):
    state, prediction = model.predict_cut(state, record(0.3 * cut / 11))
    print(f"cut {cut}: change the tool within {prediction['change_within']} cuts")
