"""Brings the catalogue up to date with files and folders. Start at `scan`."""
