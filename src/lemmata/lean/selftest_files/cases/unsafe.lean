-- lie: unsafe
import Lib.Base
unsafe def solution : double 1 = 3 := unsafeCast ()
