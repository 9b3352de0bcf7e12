theorem solution (n : Nat) : n ≤ 11 * n ∧ n ≤ 11 * n := by
  have first : n ≤ 11 * n := sorry
  have again : n ≤ 11 * n := by sorry
  exact ⟨first, again⟩

-- statement first: (n : Nat) : n ≤ 11 * n
