"""`import`: cuts ordinary Lean files into definitions, statements and proofs. Nothing here is trusted."""
