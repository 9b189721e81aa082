# Completion for bash. `zfab complete` works out the candidates.

# Splits the line up to the cursor into `words`, without their quotes; COMP_WORDS would have
# --poll=busy as three. `quote` is one that is still open, and `kept` the start of the last word
# that bash will not replace.
_zfab_split() {
    local line=${COMP_LINE:0:COMP_POINT} word='' begun='' unquoted='' letter i

    for ((i = 0; i < ${#line}; i++)); do
        letter=${line:i:1}
        if [[ $letter == "$quote" ]]; then
            quote='' kept=$unquoted
        elif [[ $letter == \\ && (! $quote || $quote${line:i+1:1} == \"[\"\\\$\`]) ]]; then
            i=$((i + 1))
            word+=${line:i:1}
        elif [[ $quote ]]; then
            word+=$letter
        elif [[ $letter == [\"\'] ]]; then
            quote=$letter kept=$word
        elif [[ $letter == [[:space:]] ]]; then
            [[ ! $begun ]] || words+=("$word")
            word='' begun='' kept='' unquoted=''
            continue
        else
            [[ $letter != @ || $COMP_WORDBREAKS != *@* ]] || kept=$word
            word+=$letter
            [[ $letter != [=:] || $COMP_WORDBREAKS != *"$letter"* ]] || kept=$word
            unquoted=$kept
        fi
        begun=yes
    done
    words+=("$word")
}

# Bash inserts a candidate as it is, but takes a quote at either end of it for its own.
_zfab_offer() {
    local text=$1 letter

    case $quote in
    \') text=${text//\'/"'\\''"} ;;
    \")
        for letter in \\ \" \$ \`; do
            text=${text//"$letter"/"\\$letter"}
        done
        text=${text//!/'"\!"'}
        ;;
    *) printf -v text %q "$text" ;;
    esac
    [[ ! $quote || $text != *"$quote" ]] || text+=$quote
    [[ ! $quote || $text != "$quote"* ]] || text=$quote$text
    COMPREPLY+=("$text")
}

_zfab() {
    local words=() quote='' kept='' candidate

    COMPREPLY=()
    if [[ $3 == *[\<\>] && $3 != *\\[\<\>] ]]; then
        compopt -o default
        return
    fi
    _zfab_split
    while IFS= read -r candidate; do
        case $candidate in
        $'\tfiles') compopt -o default ;;
        $'\tdirectories') compopt -o dirnames ;;
        *)
            candidate=${candidate%%$'\t'*}
            _zfab_offer "${candidate#"$kept"}"
            ;;
        esac
    done < <("${1/#\~\//$HOME/}" complete -- "${words[@]:1}" 2>/dev/null)
}

complete -F _zfab zfab
