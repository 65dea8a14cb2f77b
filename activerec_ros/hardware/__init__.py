"""Camera and motor drivers, and the safe use of them. No ROS."""
