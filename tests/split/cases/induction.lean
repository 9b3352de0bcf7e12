import Definitions.Def_Double

theorem solution (n : Nat) : ⟪n⟫ = 2 * n := by
  induction n
  · sorry
  · sorry

-- statement: : ⟪0⟫ = 2 * 0
-- statement: (n : Nat) (h : ⟪n⟫ = 2 * n) : ⟪n + 1⟫ = 2 * (n + 1)
