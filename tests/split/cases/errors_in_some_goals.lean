theorem solution (a : Nat) : (a ≤ a * a + 37 ∧ a < a + 37) ∧ (a ≤ a * a + 38 ∧ a < a + 38) ∧ a < a + 39 := by
  refine ⟨?_, ?_, ?_⟩
  · constructor <;> omega
  · constructor
    all_goals skip
              omega
              done
  · cases a with
    | zero => decide

-- statement: (a : Nat) : a ≤ a * a + 37
-- statement: (a : Nat) : a ≤ a * a + 38
-- statement: (n : Nat) : n + 1 < n + 1 + 39
