def double (n : Nat) : Nat := n + n

notation:max "⟪" n "⟫" => double n

class Pointed (α : Type) where
  point : α
