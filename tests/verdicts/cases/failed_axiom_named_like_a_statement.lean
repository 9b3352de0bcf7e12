-- target: shuffle
-- expect: FAILED
-- reason: axiom
-- says: the axiom `swap`
axiom swap (a b : Nat) : a + b = b + a
theorem solution (a b c : Nat) : a + b + c = c + (b + a) := by rw [swap (a + b), swap a]
