"""`bandstand bench`: each speed beside its baseline, measured in one run."""
