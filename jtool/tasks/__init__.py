"""The three tasks, each wiring data to a model and its metrics."""
