-- target: witness_large
-- expect: SKETCH_ACCEPTED
-- children: big_square
import Definitions.Def_Witness

theorem solution : 50 ≤ witness * witness := Classical.choose_spec big_square
