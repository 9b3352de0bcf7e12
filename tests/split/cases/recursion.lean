theorem solution : ∀ n : Nat, n < 2 ^ n
  | 0 => sorry
  | n + 1 =>
    have ih := solution n
    sorry

-- statement: : 0 < 2 ^ 0
-- statement: (n : Nat) (ih : n < 2 ^ n) : n + 1 < 2 ^ (n + 1)
