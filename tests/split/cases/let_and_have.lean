theorem solution (n : Nat) : ∃ m, n < m ∧ m % 2 = 0 := by
  let m := 2 * n + 2
  let idle := 7
  have big : n < m := by sorry
  have even : m % 2 = 0 := sorry
  exact ⟨m, big, even⟩

-- statement big: (n : Nat) : let m := 2 * n + 2; n < m
-- statement even: (n : Nat) : let m := 2 * n + 2; n < m → m % 2 = 0
