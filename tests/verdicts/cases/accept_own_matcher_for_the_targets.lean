-- target: match_in_type
-- expect: ACCEPTED
theorem solution (n : Nat) : (match n with | 0 => 1 | k + 1 => k + 2) = n + 1 := by split <;> rfl
