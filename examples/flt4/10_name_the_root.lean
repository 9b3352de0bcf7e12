import Theorems.Thm_gcd_sq_of_coprime_mul

theorem solution {a b c : Nat} (hab : Nat.Coprime a b) (h : a * b = c ^ 2) :
    ∃ r, a = r ^ 2 :=
  ⟨Nat.gcd a c, (gcd_sq_of_coprime_mul hab h).symm⟩
