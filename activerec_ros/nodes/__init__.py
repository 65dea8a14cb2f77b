"""ROS 2 nodes: thin wrappers of the other packages, and the only users of rclpy."""
