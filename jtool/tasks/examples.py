"""The rows that remaining life and wear are learned from."""

from dataclasses import dataclass

import numpy as np

from jtool.data import labels
from jtool.data.dataset import Dataset, FeatureTable
from jtool.runs.schema import Config


@dataclass(frozen=True)
class Examples:
    """One row per sound cut of the training and unlabeled tools, in tool and cut order."""

    x: np.ndarray  # [row, sensor, feature], scaled
    tools: np.ndarray  # [row], str
    cuts: np.ndarray  # [row]
    y: np.ndarray  # [row], NaN where there is no label
    at_least: np.ndarray  # [row], a lower bound on a missing label, else NaN

    @property
    def labelled(self) -> np.ndarray:
        return np.isfinite(self.y)

    @property
    def usable(self) -> np.ndarray:
        """The rows with a label or a bound."""
        return self.labelled | np.isfinite(self.at_least)

    def take(self, rows: np.ndarray) -> "Examples":
        return Examples(
            self.x[rows], self.tools[rows], self.cuts[rows], self.y[rows], self.at_least[rows]
        )

    def by_tool(self) -> dict[str, np.ndarray]:
        """Each tool's row numbers."""
        return rows_by_tool(self.tools)


def rows_by_tool(tools: np.ndarray) -> dict[str, np.ndarray]:
    """The row numbers of each tool, for rows that are grouped by tool."""
    groups = np.split(np.arange(len(tools)), np.flatnonzero(tools[1:] != tools[:-1]) + 1)
    return {str(tools[rows[0]]): rows for rows in groups if len(rows)}


def true_values(config: Config, dataset: Dataset, table: FeatureTable) -> np.ndarray:
    """Each row's remaining life, wear in mm or state number; NaN where it has none."""
    truth = np.full(len(table.cuts), np.nan)
    for tool, rows in rows_by_tool(table.tools).items():
        if tool not in dataset.wear:
            continue
        wear, cuts = dataset.wear[tool], table.cuts[rows]
        if config.task == "wear":
            truth[rows] = labels.wear_at(wear, cuts, edges=config.wear.edges)
        elif config.task == "state":
            chosen = [labels.STATES.index(name) for name in config.state.classes]
            states = labels.state_labels(dataset, tool, cuts)
            truth[rows] = np.where(np.isin(states, chosen), states, np.nan)
        elif (life := labels.tool_life(wear, labels.require_wear_limit(dataset))) is not None:
            truth[rows] = labels.remaining_life(life, cuts)
    return truth


def retired_early(dataset: Dataset, table: FeatureTable) -> np.ndarray:
    """The least remaining life of each row whose tool was last measured below the wear limit."""
    bound = np.full(len(table.cuts), np.nan)
    limit = labels.require_wear_limit(dataset)
    for tool, rows in rows_by_tool(table.tools).items():
        wear = dataset.wear.get(tool)
        if wear is not None and len(wear.cuts) and not labels.reaches_limit(wear, limit):
            bound[rows] = labels.remaining_life(int(wear.cuts[-1]), table.cuts[rows])
    return bound
