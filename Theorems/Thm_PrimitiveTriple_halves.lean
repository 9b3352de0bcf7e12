import Definitions.Def_PrimitiveTriple

/-- In a primitive triple with `a` and `c` odd, the halves `u = (c + a) / 2` and `v = (c - a) / 2`
are coprime, and `4uv = b²`. -/
theorem PrimitiveTriple.halves {a b c : Nat} (h : PrimitiveTriple a b c)
    (ha : a % 2 = 1) (hc : c % 2 = 1) :
    ∃ u v, Nat.Coprime u v ∧ a + v = u ∧ c = u + v ∧ 4 * (u * v) = b ^ 2 := by
  sorry
