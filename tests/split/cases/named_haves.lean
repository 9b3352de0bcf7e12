theorem solution : 1 < 32 := by
  have both : 2 < 32 ∧ 3 < 32 := by
    constructor
    · sorry
    · have : 4 < 32 := sorry
      omega
  clear both
  have Both : 5 < 32 := sorry
  clear Both
  have «odd name» : 6 < 32 := sorry
  clear «odd name»
  have h₁' : 7 < 32 := sorry
  have part2 : 8 < 32 := by clear h₁'; sorry
  have _ : 9 < 32 := by clear h₁' part2; sorry
  omega

-- statement both: : 2 < 32
-- statement both_2: : 4 < 32
-- statement Both_3: : 5 < 32
-- statement: : 6 < 32
-- statement h₁': : 7 < 32
-- statement part2: : 8 < 32
-- statement part3: : 9 < 32
