"""The live view: what it knows, how it is drawn, and its web page. No ROS."""
