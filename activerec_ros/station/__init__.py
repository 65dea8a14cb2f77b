"""What an operator and a line use: calls, teaching, acceptance, HTTP and the page. No ROS."""
