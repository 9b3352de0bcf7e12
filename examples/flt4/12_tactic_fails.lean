theorem solution (n : Nat) : n ^ 2 % 4 = n % 2 := by
  -- Rejected: `omega` knows only linear arithmetic.
  omega
