"""Listens to the loop or commands it from outside: the keyboard, the monitor, the scores."""
