"""A function for each kind of task. It only moves data, from the store to a cue or method and into a pack."""
