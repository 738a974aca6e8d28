"""Tags as words: what the model is asked for each, and the starter vocabulary."""
