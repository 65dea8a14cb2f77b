"""Training: models, recipes and export. The only package that imports torch."""
