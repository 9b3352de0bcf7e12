theorem solution (unused n : Nat) : n < n + 9 := by
  sorry

-- refused: 2:2 is_target
