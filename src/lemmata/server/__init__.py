"""The HTTP API and the dispatch of jobs."""
