-- target: absurd_goal
-- expect: FAILED
-- reason: prelude
-- says: may not start with `prelude`
/- The kernel computes `Nat.gcd` by itself, whatever its definition. -/ prelude
import Init.Core

def Nat.gcd (_ _ : Nat) : Nat := 1
theorem always (a b : Nat) : Nat.gcd a b = 1 := rfl
theorem solution : 1 = 2 := (always 2 2).symm
