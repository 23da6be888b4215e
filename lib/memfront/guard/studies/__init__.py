"""Running strategies on problems, and storing and scoring the replies."""
