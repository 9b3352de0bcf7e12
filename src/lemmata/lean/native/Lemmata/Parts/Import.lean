import Lemmata.Core
import Lemmata.Engine.Fingerprint
import Lemmata.Engine.Outline

/-! For `lemmata import`. -/

namespace Lemmata
open Lean

@[export lemmata_outline]
unsafe def outlineOperation : Operation := operation fun _ => do outline (← takeOpened)

@[export lemmata_fingerprints]
unsafe def fingerprintsOperation : Operation := operation fun request => do
  fingerprints (← takeOpened) (← field request "names") (← field request "shallow") (← field request "worded")

end Lemmata
