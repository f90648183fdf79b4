"""Measuring the analysis and the models."""
