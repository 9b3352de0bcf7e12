"""The HTTP API and the dispatch of jobs."""

import gc

# At Python's default, looking for garbage takes a fifth of the server's start, and as much of a large answer.
gc.set_threshold(100_000)
