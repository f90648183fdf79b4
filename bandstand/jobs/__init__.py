"""The five jobs. Each locks part of a song and has a model fill in the rest."""
