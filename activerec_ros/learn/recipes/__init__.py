"""One file or folder per training method."""
