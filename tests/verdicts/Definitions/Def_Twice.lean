module

@[expose] public def twice (n : Nat) : Nat := n + n
