theorem solution (a : Nat) (h : a + 7 ≤ 9) : a ≤ 9 := by
  apply Nat.le_trans
  sorry
  exact h

-- statement: (a : Nat) (h : a + 7 ≤ 9) : a ≤ a + 7
