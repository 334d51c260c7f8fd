#include "cli/command.hpp"
#include "report/output.hpp"

namespace hw::cli {
namespace {

// Each script asks the program itself, as cli/completion.hpp describes, so none goes out of date.

constexpr const char* kBash = R"sh(_headwater() {
  local words candidates candidate
  # Not COMP_WORDS, which is also split at `:` and `=`. The last character keeps an empty word.
  read -a words <<<"${COMP_LINE:0:COMP_POINT}."
  words[-1]=${words[-1]%.}
  COMPREPLY=()
  if ! candidates=$(HEADWATER_COMPLETE=1 "${1/#\~/$HOME}" "${words[@]:1}" 2>/dev/null); then
    compopt -o default
    return
  fi
  local word=${words[-1]}
  local kept=${word%"${word##*[:=]}"}
  while IFS=$'\t' read -r candidate _; do
    [[ -z $candidate ]] || printf -v "COMPREPLY[${#COMPREPLY[@]}]" %q "${candidate#"$kept"}"
  done <<<"$candidates"
}
complete -F _headwater headwater
)sh";

constexpr const char* kZsh = R"sh(#compdef headwater
_headwater() {
  local output
  local -a candidates
  if ! output=$(HEADWATER_COMPLETE=1 "${words[1]/#\~/$HOME}" "${(@Q)words[2,CURRENT]}" 2>/dev/null); then
    compset -P '--*='
    _files
    return
  fi
  output=${${output//\\/\\\\}//:/\\:}
  candidates=(${(f)output//$'\t'/:})
  _describe headwater candidates
}
if [[ $funcstack[1] == _headwater ]]; then _headwater "$@"; else compdef _headwater headwater; fi
)sh";

constexpr const char* kFish = R"sh(function __headwater_complete
    set -l words (commandline -opc)
    set -l word (commandline -ct | string unescape)
    env HEADWATER_COMPLETE=1 $words "$word" 2>/dev/null
    or __fish_complete_path (string replace -r -- '^--[^=]*=' '' "$word")
end
complete -c headwater -f -a '(__headwater_complete)'
)sh";

Exit print_script(const Invocation& invocation) {
  const auto shell = invocation.value("SHELL");
  report::print_document(shell == "bash" ? kBash : shell == "zsh" ? kZsh : kFish);
  return Exit::Success;
}

}  // namespace

Command completion_command() {
  Option shell = argument("SHELL", "bash, zsh or fish");
  shell.choices = {"bash", "zsh", "fish"};
  return {"completion", "Print a shell's completion script", {shell}, print_script};
}

}  // namespace hw::cli
