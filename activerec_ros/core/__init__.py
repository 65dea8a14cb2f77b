"""The loop itself: views, moves, faults, bundles and the agent. No ROS, torch or PyBullet."""
