theorem solution (n : Nat) : (2 : Int) - 3 < 0 ∧ (∃ x : Int, x * x = x) ∧ ((n : Int) - 1 < n) := by
  refine ⟨sorry, sorry, sorry⟩

-- statement: : (2 : Int) - (3 : Int) < (0 : Int)
-- statement: : ∃ (x : Int), x * x = x
-- statement: (n : Nat) : (↑n : Int) - 1 < (↑n : Int)
