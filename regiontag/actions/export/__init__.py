"""Getting tags out: as tables, into sidecars, and through exiftool."""
