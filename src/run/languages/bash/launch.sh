# usage: bash launch.sh SCRIPT PLACE
# Runs a Bash model. Where it fails, the file PLACE gets the line and the file that it was at.

if ((BASH_VERSINFO[0] < 5)); then
  echo "This is Bash $BASH_VERSION. Install Bash 5 or later." >&2
  exit 1
fi

__headwater_place=$2
__headwater_note() {
  # A subshell's failure matters only if its parent then fails too.
  ((BASH_SUBSHELL > 0)) || [[ ${BASH_SOURCE[2]-} == '' || ${BASH_SOURCE[2]} == "${BASH_SOURCE[0]}" ]] ||
    printf '%s %s' "${BASH_LINENO[1]}" "${BASH_SOURCE[2]}" >|"$__headwater_place"
}
__headwater_failed() { __headwater_note; }

# No trap knows the line of an `exit`.
exit() {
  local status=$?
  __headwater_note
  builtin exit "${1-$status}"
}

trap __headwater_failed ERR
# Nor does a signal's, so it leaves the exit to the next command.
trap 'trap "__headwater_failed; builtin exit 143" DEBUG' TERM
set -o errexit -o errtrace -o nounset -o pipefail
shopt -s inherit_errexit
BASH_ARGV0=$1
set --
# shellcheck source=/dev/null
source "$0"
builtin exit
