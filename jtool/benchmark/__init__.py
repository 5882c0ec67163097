"""`jtool benchmark`: jtool timed beside its peers. No other part of jtool imports torch."""
