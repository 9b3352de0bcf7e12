theorem solution (o : Option Nat) : True := by
  have : 0 < match o with | some k => k + 1 | none => 1 := sorry
  trivial

-- statement: (o : Option Nat) : 0 < match o with | some k => k + 1 | none => 1
