"""Three experiments of ours that are too long to run by default, and their recordings."""
