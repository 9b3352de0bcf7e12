import Library
import Lemmata.Release

/-! For comparator: the whole proof as one module, made from `terms/`. -/

run_cmd Lemmata.addSolution
