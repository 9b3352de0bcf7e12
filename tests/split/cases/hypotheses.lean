theorem solution (a b unused : Nat) (h : a < b) : a ≤ b ∧ a ≠ b := by
  constructor
  · sorry
  · admit

-- statement: (a b : Nat) (h : a < b) : a ≤ b
-- statement: (a b : Nat) (h : a < b) : a ≠ b
