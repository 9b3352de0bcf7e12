def triple (n : Nat) := 3 * n

theorem solution (n : Nat) : n ≤ 7 * n := by
  have h : n ≤ triple n := sorry
  sorry

-- refused: 4:27 own_definition
-- refused: 5:2 own_definition
