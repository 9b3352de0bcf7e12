import Lib.Base
theorem lie : double 1 = 3 := by sorry
