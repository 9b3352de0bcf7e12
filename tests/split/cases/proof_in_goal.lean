theorem solution (xs : Array Nat) (n : Nat) (h : n + 1 < xs.size) : True := by
  have : xs[n] ≤ xs.sum := sorry
  have : (⟨n, by omega⟩ : Fin xs.size) ≠ ⟨n + 1, h⟩ := sorry
  trivial

-- statement: (xs : Array Nat) (n : Nat) (h : n + 1 < xs.size) : xs[n] ≤ xs.sum
-- statement: (xs : Array Nat) (n : Nat) (h : n + 1 < xs.size) (this : xs[n] ≤ xs.sum) : (⟨n, (by omega)⟩ : Fin xs.size) ≠ (⟨n + 1, h⟩ : Fin xs.size)
