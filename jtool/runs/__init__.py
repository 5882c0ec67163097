"""Run folders: how they are written, moved into place and read."""
