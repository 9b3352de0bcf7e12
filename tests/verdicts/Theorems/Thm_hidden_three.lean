import Definitions.Def_Wrap

theorem hidden_three : hidden = 3 := by sorry
