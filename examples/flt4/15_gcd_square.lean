theorem solution {a b c : Nat} (hab : Nat.Coprime a b) (h : a * b = c ^ 2) :
    Nat.gcd a c ^ 2 = a :=
  calc Nat.gcd a c ^ 2
    _ = Nat.gcd (a ^ 2) (c ^ 2) := Nat.pow_gcd_pow.symm
    _ = Nat.gcd (a * a) (a * b) := by rw [h, Nat.pow_two a]
    _ = a * Nat.gcd a b := Nat.gcd_mul_left a a b
    _ = a := by rw [hab.gcd_eq_one, Nat.mul_one]
