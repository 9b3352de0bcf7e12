theorem solution : 1 < 16 := by decide
