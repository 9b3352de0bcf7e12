import Definitions.Def_PrimitiveTriple

/-- In a primitive triple with an odd leg, the hypotenuse is odd. -/
theorem PrimitiveTriple.odd_hypotenuse {a b c : Nat} (h : PrimitiveTriple a b c)
    (ha : a % 2 = 1) : c % 2 = 1 := by
  sorry
