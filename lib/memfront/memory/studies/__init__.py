"""The experiments that are too long to run by default, and their recordings."""
