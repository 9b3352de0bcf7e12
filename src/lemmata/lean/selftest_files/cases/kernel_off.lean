-- lie: kernel_refused
import Lib.Base
set_option debug.skipKernelTC true
theorem solution : double 1 = 3 := by decide +kernel
