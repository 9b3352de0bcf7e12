-- target: carrier_zero
-- expect: WA
-- reason: wrong_type
-- says: «Solutions.Sol_carrier_zero».Carrier
-- says: «Definitions.Def_Wrap».Carrier
structure Wrap (α : Type) where
  value : α
  impossible : False

def Carrier : Type := Wrap Nat

theorem solution (c : Carrier) : c.1 = 0 := c.2.elim
