theorem solution (n : Nat) : n ^ 2 % 4 = n % 2 := by
  obtain ⟨k, rfl | rfl⟩ : ∃ k, n = 2 * k ∨ n = 2 * k + 1 := ⟨n / 2, by omega⟩
  · have : (2 * k) ^ 2 = 4 * k ^ 2 := by grind
    omega
  · have : (2 * k + 1) ^ 2 = 4 * (k ^ 2 + k) + 1 := by grind
    omega
