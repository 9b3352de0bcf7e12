module

public theorem solution (a : Nat) : a ≤ 6 * a ∧ True := ⟨sorry, trivial⟩

-- statement: (a : Nat) : a ≤ 6 * a
