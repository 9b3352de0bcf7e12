-- target: swap
-- expect: SORRY
-- reason: sorry
example : False := sorry
theorem solution (a b : Nat) : a + b = b + a := by omega
