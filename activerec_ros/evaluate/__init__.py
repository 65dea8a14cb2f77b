"""Scores and calibrates networks on a view store. Needs no torch."""
