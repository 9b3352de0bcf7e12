"""Reads theorems, the graph and the sources. Nothing here writes."""
