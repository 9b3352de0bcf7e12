theorem side : 0 < 1 := by decide
axiom granted : 1 < 2
