"""Wear files."""
