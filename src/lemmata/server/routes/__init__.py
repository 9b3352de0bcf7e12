"""One module of routes for each noun. A route parses, calls one use case, and returns."""
