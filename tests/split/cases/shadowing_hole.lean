theorem solution (n : Nat) (h : 0 < n) : n ≤ n * n + 30 := by
  have key : ∀ n : Nat, n ≤ n * n + 30 := sorry
  have : ∀ (h : Nat) {n n_1 : Nat}, n ≤ h + n + n_1 + 31 := by clear key; sorry
  exact key n

-- statement key: (n : Nat) (h : 0 < n) (n_1 : Nat) : n_1 ≤ n_1 * n_1 + 30
-- statement: (n : Nat) (h : 0 < n) (h_1 : Nat) {n_1 n_1_1 : Nat} : n_1 ≤ h_1 + n_1 + n_1_1 + 31
