import Definitions.Def_PrimitiveTriple

theorem solution {a b c : Nat} (h : a ^ 2 + b ^ 2 = c ^ 2)
    (hcb : Nat.Coprime c b) : PrimitiveTriple a b c := by
  -- `gcd(a, b)² = gcd(a² + b², b²) = gcd(c², b²) = 1`.
  have : Nat.gcd (a ^ 2 + b ^ 2) (b ^ 2) = 1 := h ▸ hcb.pow 2 2
  exact ⟨h, by simpa [Nat.pow_gcd_pow] using this⟩
