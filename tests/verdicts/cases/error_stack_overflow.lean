-- target: swap
-- expect: ERROR
-- reason: stack_overflow
-- says: Lean ran out of stack
partial def deep (n : Nat) : Nat := deep (n + 1) + 1
#eval deep 0
theorem solution (a b : Nat) : a + b = b + a := by omega
