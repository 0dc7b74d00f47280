#compdef berm
# zsh completion for berm. `berm complete` knows the commands and their options.

local -a reply kind candidates keys
local line result=1
reply=("${(@f)$(${(Q)${words[1]/#\~\//$HOME/}} complete -- "${(@Q)words[2,CURRENT-1]}" "${(Q)PREFIX}" 2>/dev/null)}")
kind=(${=reply[1]})

if [[ $kind[1] == command ]]; then
  shift $kind[2] words
  (( CURRENT -= kind[2] ))
  _normal
  return
fi

for line in $reply[2,-1]; do
  line=${${line/$'\t'/:}%:}
  if [[ ${line%%:*} == *= ]]; then keys+=($line); else candidates+=($line); fi
done
compset -P 1 '--[^=]##='
_describe -t values berm candidates && result=0
_describe -t keys key keys -S '' && result=0
case $kind[1] in
  files) _files && result=0 ;;
  directories) _files -/ && result=0 ;;
esac
return result
