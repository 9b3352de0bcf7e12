import Lemmata.Core
import Lemmata.Engine.LemmaIndex

/-! Lets `exact?` and `rw?` build their indexes once for a host. -/

namespace Lemmata
open Lean

@[export lemmata_index_lemmas]
unsafe def indexLemmasOperation : Operation := operation fun request => do
  let environmentOf ← environmentRef.get
  let base ← environmentOf #[] {} {}
  buildIndexes base (← field request "indexes")
  let indexed := base.header.moduleData.size
  environmentRef.set fun imports artifacts opts => do
    let env ← environmentOf imports artifacts opts
    extendIndexes env indexed
    return env

end Lemmata
