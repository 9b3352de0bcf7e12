/-- If `a` and `b` are coprime and `ab = c²`, then `gcd(a, c)` is a square root of `a`. -/
theorem gcd_sq_of_coprime_mul {a b c : Nat} (hab : Nat.Coprime a b) (h : a * b = c ^ 2) :
    Nat.gcd a c ^ 2 = a := by
  sorry
