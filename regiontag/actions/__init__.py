"""One module for each thing that a `Collection` does. Each is given what it needs."""
