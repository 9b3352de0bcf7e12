theorem auto_param (n : Nat) (h : 0 < n := by decide) : n ≠ 0 := by sorry
