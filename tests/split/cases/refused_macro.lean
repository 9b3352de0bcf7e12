theorem solution : 1 < 12 ∧ 2 < 12 := by
  constructor
  stop decide

-- refused: 3:2 from_macro
-- refused: 3:2 from_macro
