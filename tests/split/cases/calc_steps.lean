theorem solution (a b : Int) (h : a ≤ b) : a - 1 < b + 1 :=
  calc a - 1 < a := sorry
    _ ≤ b := h
    _ < b + 1 := by sorry

-- statement: (a b : Int) (h : a ≤ b) : a - 1 < a
-- statement: (a b : Int) (h : a ≤ b) : b < b + 1
