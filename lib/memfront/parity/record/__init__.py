"""Our own circuits: packed elimination, then a search of the likeliest solutions."""
