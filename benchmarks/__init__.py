"""`python -m benchmarks` is `jtool benchmark`. The other modules measure accuracy and scale."""
