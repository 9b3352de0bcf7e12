-- target: swap
-- expect: ACCEPTED
inductive Colour | red | green deriving DecidableEq, Repr, Inhabited, Ord, Hashable

structure Point where
  x : Nat := 0
  colour : Colour
  deriving DecidableEq, Repr

class Commutes (α : Type) extends Add α where
  comm (a b : α) : a + b = b + a

instance : Commutes Nat := { comm := Nat.add_comm }

theorem solution (a b : Nat) : a + b = b + a :=
  if h : ({ colour := .red } : Point) = { colour := .green } then absurd h (by decide) else Commutes.comm a b
