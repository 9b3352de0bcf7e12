import Definitions.Def_PrimitiveTriple

/-- Euclid's formula: a primitive triple with `a` odd is `(m² - n², 2mn, m² + n²)`
for some coprime `m` and `n`. -/
theorem euclid_formula {a b c : Nat} (h : PrimitiveTriple a b c) (ha : a % 2 = 1) :
    ∃ m n, Nat.Coprime m n ∧ a + n ^ 2 = m ^ 2 ∧ b = 2 * m * n ∧ c = m ^ 2 + n ^ 2 := by
  sorry
