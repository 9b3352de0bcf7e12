import Definitions.Def_Witness

theorem witness_large : 50 ≤ witness * witness := by sorry
