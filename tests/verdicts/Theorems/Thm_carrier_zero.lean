import Definitions.Def_Wrap

theorem carrier_zero (c : Carrier) : c.1 = 0 := by sorry
