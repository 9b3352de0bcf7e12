module
@[expose] public section
class Pick where
  n : Nat
instance fromBase : Pick := ⟨0⟩
def double (n : Nat) := n + n
