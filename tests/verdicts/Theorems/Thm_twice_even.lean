module

public import Definitions.Def_Twice

public theorem twice_even (n : Nat) : twice n % 2 = 0 := by sorry
