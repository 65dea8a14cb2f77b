"""The view store and its importers."""
