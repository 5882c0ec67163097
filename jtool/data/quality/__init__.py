"""The checks behind `jtool.data.faults`, and how their findings are worded."""
