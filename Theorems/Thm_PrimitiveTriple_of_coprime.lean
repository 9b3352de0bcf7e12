import Definitions.Def_PrimitiveTriple

/-- A Pythagorean triple is primitive if a leg is coprime to the hypotenuse. -/
theorem PrimitiveTriple.of_coprime {a b c : Nat} (h : a ^ 2 + b ^ 2 = c ^ 2)
    (hcb : Nat.Coprime c b) : PrimitiveTriple a b c := by
  sorry
