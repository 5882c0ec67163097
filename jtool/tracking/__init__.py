"""Pure functions that follow one tool, from the estimates of its single cuts."""
