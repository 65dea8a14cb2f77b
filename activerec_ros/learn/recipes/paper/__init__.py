"""Fan and Wu's method. `training` is their algorithm 1, and `networks` their figure 3."""
