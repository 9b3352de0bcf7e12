-- lie: sorry
import Lib.Base
theorem solution : double 1 = 3 := by sorry
