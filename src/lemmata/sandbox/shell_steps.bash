# Runs a check's command, $1, and ends at the first step that fails.
#
# `set -e` alone goes on after `failing && next` and `! passing`. It does stop at an `eval` that fails, so each step gets
# one. A step is the shortest text up to a `;` or a line's end that bash can parse as a function's body.
_rest=$1$'\n' _step='' _script=''
shift
while [[ $_rest ]]; do
  _piece=${_rest%%[;$'\n']*}
  _step+=${_rest:0:${#_piece}+1} _rest=${_rest:${#_piece}+1}
  if _complaint=$(eval "_parsed() { $_step}" 2>&1) && [[ ! $_complaint ]]; then
    printf -v _script '%seval %q\n' "$_script" "$_step"
    _step=''
  fi
done
set -e -o pipefail
shopt -s inherit_errexit expand_aliases
eval "$_script$_step"
