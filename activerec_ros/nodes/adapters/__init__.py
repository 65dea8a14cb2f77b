"""Converts between standard ROS interfaces and this package's own types."""
