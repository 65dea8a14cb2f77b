"""What the camera, controller and recognizer nodes decide. No ROS, so any clock can drive it."""
