/-- A primitive Pythagorean triple: coprime legs `a` and `b`, and hypotenuse `c`. -/
structure PrimitiveTriple (a b c : Nat) : Prop where
  pythagoras : a ^ 2 + b ^ 2 = c ^ 2
  coprime : Nat.Coprime a b
