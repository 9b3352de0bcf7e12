theorem solution (n k : Nat) : n + 0 * k < n + 17 := by
  simp only [show 0 * k = 0 from sorry]
  rw [(sorry : n + 17 = 17 + n)]
  match n with
  | 0 | 1 => sorry
  | _ + 2 => omega

-- statement: (k : Nat) : 0 * k = 0
-- statement: (n : Nat) : n + 17 = 17 + n
-- statement: : 0 + 0 < 17 + 0
-- statement: : 1 + 0 < 17 + 1
