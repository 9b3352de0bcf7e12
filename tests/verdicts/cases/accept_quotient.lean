-- target: swap
-- expect: ACCEPTED
def Unordered := Quot fun p q : Nat × Nat => p = q.swap

def Unordered.sum : Unordered → Nat := Quot.lift (fun p => p.1 + p.2) (by rintro _ ⟨a, b⟩ rfl; exact Nat.add_comm b a)

theorem solution (a b : Nat) : a + b = b + a :=
  congrArg Unordered.sum (Quot.sound (a := (a, b)) (b := (b, a)) rfl)
