theorem solution (a b c : Nat) (h : c < 0) : a = b ∧ True := by
  cases hc : c with
  | zero => exact ⟨sorry, trivial⟩
  | succ k => clear hc; exact ⟨sorry, trivial⟩

-- statement: (a b c : Nat) (h : c < 0) (hc : c = 0) : a = b
-- statement: (a b c : Nat) (h : c < 0) : a = b
