"""The config schema, and reading and writing run folders."""
