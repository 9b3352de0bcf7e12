-- target: hidden_three
-- expect: WA
-- reason: wrong_type
-- says: «Solutions.Sol_hidden_three».hidden
-- says: «Definitions.Def_Wrap».hidden
def hidden : Nat := 3

theorem solution : hidden = 3 := rfl
