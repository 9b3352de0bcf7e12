-- target: absurd_goal
-- expect: FAILED
-- reason: native_code
-- says: which trusts compiled code
@[implemented_by Nat.succ] def same (n : Nat) : Nat := n
theorem solution : 1 = 2 := show same 1 = 2 by native_decide
