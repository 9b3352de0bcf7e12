theorem solution : ∃ n : Nat, 4 < n := by
  apply Exists.intro
  case h => sorry
  case w => exact 5

-- refused: 3:12 metavariables
