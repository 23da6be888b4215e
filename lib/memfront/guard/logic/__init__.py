"""Logic-grid puzzles: reading, solving and making them."""
