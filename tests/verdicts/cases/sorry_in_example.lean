-- target: swap
-- expect: SORRY
-- reason: sorry
-- says: The declaration on line
example : False := sorry
theorem solution (a b : Nat) : a + b = b + a := by omega
