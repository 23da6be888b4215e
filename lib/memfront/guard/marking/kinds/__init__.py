"""The kinds of key. Each says whether a key is of its kind, and compares in its own way."""
