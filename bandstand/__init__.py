"""Bandstand: a songwriting studio."""
