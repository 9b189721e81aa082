#compdef zfab
# Completion for zsh. `zfab complete` works out the candidates.

local line name
local -a candidates before
before=("${(@Q)words[2,CURRENT-1]}")

for line in ${(f)"$(${(Q)words[1]/#\~\//$HOME/} complete -- "${before[@]}" "${(Q)PREFIX}" 2>/dev/null)"}; do
    case $line in
    $'\t'files) compset -P '--*='; _files; return ;;
    $'\t'directories) compset -P '--*='; _files -/; return ;;
    esac
    name=${${${line%%$'\t'*}//\\/\\\\}//:/\\:}
    if [[ $line == *$'\t'* ]]; then
        candidates+=("$name:${line#*$'\t'}")
    else
        candidates+=("$name")
    fi
done
_describe zfab candidates
