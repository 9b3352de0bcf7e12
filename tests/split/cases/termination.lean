def halvings (n : Nat) : Nat := if h : n = 0 then 0 else halvings (n / 2) + 1
decreasing_by sorry

theorem solution : ∃ f : Nat → Nat, f = f := ⟨halvings, rfl⟩

-- statement: (n : Nat) (h : ¬n = 0) : n / 2 < n
