"""What the strategies are built from, and other people's prompts."""
