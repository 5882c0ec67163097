"""Continuous recordings, and files that are still being written."""
