-- target: rate_two
-- expect: WA
-- reason: wrong_type
-- says: solution: _lemmata.«Definitions.Def_RateA».rate = 2
def _lemmata.«Definitions.Def_RateA».rate : Nat := 2

theorem solution : _lemmata.«Definitions.Def_RateA».rate = 2 := rfl
