"""The rows that remaining life and wear are learned from."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from jtool.data.dataset import Dataset, FeatureTable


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


def per_tool(
    label: Callable[[str, np.ndarray], Any], dataset: Dataset, table: FeatureTable
) -> np.ndarray:
    """`label(tool, cut numbers)` for the rows of each tool that has wear, else NaN."""
    values = np.full(len(table.cuts), np.nan)
    for tool, rows in rows_by_tool(table.tools).items():
        if tool in dataset.wear:
            values[rows] = label(tool, table.cuts[rows])
    return values
