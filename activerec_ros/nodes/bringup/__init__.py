"""Describes and starts the ROS graph. The launch files import this without our dependencies."""
