"""Tricks that make XLA's CPU backend faster, each an identity that changes only the rounding.

A caller holds the plain form, and gives it to `choose` beside a fast path from here.
docs/speed.md lists what each gains.
"""

from jtool._cpu.switch import choose

__all__ = ["choose"]
