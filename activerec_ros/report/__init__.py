"""Plots and pages about trained bundles. Needs no torch."""
