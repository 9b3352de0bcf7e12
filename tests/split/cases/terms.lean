theorem solution (a b : Nat) (h : a < b) : a + 1 ≤ b ∧ a < b + 2 :=
  ⟨sorry, Nat.lt_succ_of_lt sorry⟩

-- statement: (a b : Nat) (h : a < b) : a + 1 ≤ b
-- statement: (a b : Nat) (h : a < b) : a < b + 1
