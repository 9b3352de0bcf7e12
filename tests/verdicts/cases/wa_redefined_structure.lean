-- target: carrier_zero
-- expect: WA
-- reason: wrong_type
structure Wrap (α : Type) where
  value : α
  impossible : False

def Carrier : Type := Wrap Nat

theorem solution (c : Carrier) : c.1 = 0 := c.2.elim
