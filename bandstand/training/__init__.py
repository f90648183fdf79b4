"""Preparing the corpus, and fitting and training the models."""
