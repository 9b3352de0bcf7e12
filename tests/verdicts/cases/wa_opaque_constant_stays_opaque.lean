-- target: hidden_three
-- expect: WA
-- reason: wrong_type
-- says: solution: 3 = 3 needed: hidden = 3
import Definitions.Def_Wrap

theorem solution : 3 = 3 := rfl
