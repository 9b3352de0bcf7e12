import Lemmata.Core
import Lemmata.Engine.Graft

/-! Lets one import of a library serve every header that starts with it. -/

namespace Lemmata
open Lean

@[export lemmata_import_for_graft]
unsafe def importForGraftOperation : Operation := operation fun request => do
  let request : ImportRequest ← IO.ofExcept (fromJson? request)
  let base ← Base.import (← request.prepare) request.level request.artifacts.byModule
  environmentRef.set fun imports artifacts opts => base.graft imports artifacts.byModule opts

end Lemmata
