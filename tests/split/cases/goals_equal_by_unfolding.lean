theorem solution : 2 + 2 = 4 ∧ 1 + 3 = 4 := by
  constructor <;> sorry

-- statement: : 2 + 2 = 4
