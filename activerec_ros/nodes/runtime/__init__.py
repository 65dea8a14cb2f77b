"""What every node runs on: the base node, messages, heartbeats and the executor."""
