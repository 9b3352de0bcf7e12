-- target: twice_even
-- expect: ACCEPTED
module

public import Definitions.Def_Twice

@[expose] public section

private theorem helper (n : Nat) : (n + n) % 2 = 0 := by omega

theorem solution (n : Nat) : twice n % 2 = 0 := helper n
