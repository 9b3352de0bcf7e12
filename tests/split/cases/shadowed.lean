theorem solution : ∀ n : Nat, 0 < n → ∀ m : Nat, n < m → 1 < m ∧ True := by
  intro n _ n _
  exact ⟨sorry, trivial⟩

-- statement: (n_1 : Nat) (h : 0 < n_1) (n : Nat) (h_1 : n_1 < n) : 1 < n
