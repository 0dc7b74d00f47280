# shellcheck shell=bash
# bash completion for berm. `berm complete` knows the commands and their options.

_berm() {
  # bash cuts words at = and :, so join them again, and remember where each began.
  local words=() starts=() at
  for ((at = 1; at <= COMP_CWORD; at++)); do
    if ((at > 1)) && [[ ${COMP_WORDS[at]} == [=:] || ${COMP_WORDS[at - 1]} == [=:] ]]; then
      words[-1]+=${COMP_WORDS[at]}
    else
      words+=("${COMP_WORDS[at]}")
      starts+=("$at")
    fi
  done

  local kind first candidate
  COMPREPLY=()
  {
    read -r kind first
    while IFS=$'\t' read -r candidate _; do COMPREPLY+=("$candidate"); done
  } < <("${1/#\~\//$HOME/}" complete -- "${words[@]}" 2>/dev/null)

  local action=''
  case $kind in
    files) action='file' ;;
    directories) action=directory ;;
    command)
      if declare -F _command_offset >/dev/null; then
        _command_offset "${starts[first - 1]}"
        return
      fi
      if ((first == ${#words[@]})); then action='command'; else action='file'; fi
      ;;
  esac
  if [[ -n $action ]]; then
    compopt -o filenames 2>/dev/null
    mapfile -t -O "${#COMPREPLY[@]}" COMPREPLY < <(compgen -A "$action" -- "$2")
  fi
  if [[ ${COMPREPLY[0]:-} == *= ]]; then compopt -o nospace 2>/dev/null; fi
  return 0
}

complete -F _berm berm
