import Lemmata.Compare.Meaning
import Lemmata.Compare.Recover
import Lemmata.Core

/-! For `lemmata recheck`. Without it, every meaning that is not the same to the letter counts as changed. -/

namespace Lemmata
open Lean

@[export lemmata_compare_meaning]
def compareMeaningOperation : Operation := judging Compare.compareMeaning

@[export lemmata_recover_meaning]
def recoverMeaningOperation : Operation := judging fun (_ : Json) => Compare.recoverMeaning

end Lemmata
