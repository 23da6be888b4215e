"""Files: the index of a store, and the authors' controllers."""
