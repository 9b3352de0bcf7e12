-- target: swap
-- expect: SKETCH_ACCEPTED
-- children: twice_even
module

import Theorems.Thm_twice_even

public theorem solution (a b : Nat) : a + b = b + a := (fun _ => Nat.add_comm a b) (twice_even a)
