-- target: literals
-- expect: ACCEPTED
theorem solution : 2 ^ 130 % 1361129467683753853853498429727072845823 = 1 ∧ "λ\x00" ++ "𝔸\n" = "λ\x00𝔸\n" := by
  decide +kernel
