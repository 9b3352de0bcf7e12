"""The queue, and the dispatcher that runs jobs from it."""
