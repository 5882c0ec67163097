"""Tricks that make XLA's CPU backend faster, each an identity that changes only the rounding.

A caller holds the plain form, and takes a fast path from here only if `enabled()`.
docs/speed.md lists what each gains.
"""

from jtool._cpu.switch import choose, enabled

__all__ = ["choose", "enabled"]
