"""The use cases: the only code that joins the graph, Lean and the store."""
