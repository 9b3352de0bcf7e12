module
public import Lib.Base
public instance fromLate : Pick := ⟨2⟩
