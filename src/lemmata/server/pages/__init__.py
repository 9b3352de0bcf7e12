"""The pages for people. Until one is asked for, only `access` is imported."""
