"""Pairs of pure functions: one fits a named tuple of arrays in NumPy, the other applies it."""
