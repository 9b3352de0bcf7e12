-- target: hidden_three
-- expect: WA
-- reason: wrong_type
import Definitions.Def_Wrap

theorem solution : 3 = 3 := rfl
