-- target: swap
-- expect: ACCEPTED
def count (a b : Nat) : Nat := if a < b then count (a + 1) b + 1 else 0
termination_by b - a

theorem count_eq (a b : Nat) : count a b = b - a := by fun_induction count a b <;> omega

theorem solution (a b : Nat) : a + b = b + a := by
  have := count_eq 0 (a + b)
  grind
