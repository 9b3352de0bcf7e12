-- target: hidden_three
-- expect: WA
-- reason: wrong_type
def hidden : Nat := 3

theorem solution : hidden = 3 := rfl
