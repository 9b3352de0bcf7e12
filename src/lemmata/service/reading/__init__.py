"""Reads and searches theorems, the graph, the sources and the library. It writes nothing but indexes."""
