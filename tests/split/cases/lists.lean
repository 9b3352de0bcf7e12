theorem solution (l : List Nat) : l.length ≤ (l ++ [7]).length := by
  induction l with
  | nil => sorry
  | cons x xs ih => sorry

-- statement: : ([] : List Nat).length ≤ (([] : List Nat) ++ [7]).length
-- statement: (x : Nat) (xs : List Nat) (ih : xs.length ≤ (xs ++ [7]).length) : (x :: xs).length ≤ (x :: xs ++ [7]).length
