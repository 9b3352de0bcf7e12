"""What to work on next, and what an agent needs to start on it."""
