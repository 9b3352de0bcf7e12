/-- Modulo 4, the square of an even number is 0 and the square of an odd number is 1. -/
theorem sq_mod_four (n : Nat) : n ^ 2 % 4 = n % 2 := by
  sorry
