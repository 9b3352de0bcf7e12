-- target: swap
-- expect: ACCEPTED
module

theorem solution (a b : Nat) : a + b = b + a := by omega
