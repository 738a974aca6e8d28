"""What the catalogue says: which files there are, where they are, and how they are tagged."""
