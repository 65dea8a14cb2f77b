"""Reads each mesh format into parts, with the colours and the unit that it states."""
