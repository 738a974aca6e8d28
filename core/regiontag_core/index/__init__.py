"""Finding a query's best references: through a cue's index, and by exact scores of pairs."""
