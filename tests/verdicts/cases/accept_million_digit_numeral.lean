-- target: literals
-- expect: ACCEPTED
-- The proof holds both powers written out, and the kernel compares them with its own.
set_option exponentiation.threshold 4000000 in
theorem gap : 3 ^ 2000000 < 2 ^ 3169926 := by
  simp only [Nat.reducePow, Nat.reduceLT]

theorem solution : 2 ^ 130 % 1361129467683753853853498429727072845823 = 1 ∧ "λ\x00" ++ "𝔸\n" = "λ\x00𝔸\n" := by
  decide +kernel
