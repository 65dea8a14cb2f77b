"""Meshes, the PyBullet renderer and rig, and the demo parts."""
