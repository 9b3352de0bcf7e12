-- target: auto_param
-- expect: ACCEPTED
theorem solution (n : Nat) (h : 0 < n) : n ≠ 0 := by exact?
