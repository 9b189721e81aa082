# Completion for bash. `zfab complete` works out the candidates.

_zfab() {
    local line=${COMP_LINE:0:COMP_POINT} words candidate kept

    COMPREPLY=()
    # COMP_WORDS would have --poll=busy as three words. Backslashes are meant to be taken out.
    # shellcheck disable=SC2162
    IFS=$' \t\n' read -a words <<<"$line"
    [[ $line != *[^\\][[:space:]] ]] || words+=('')
    if [[ $3 == *[\<\>] ]]; then
        compopt -o default
        return
    fi
    # Bash replaces only what follows the last = or : of the word.
    kept=${words[-1]%"${words[-1]##*[=:]}"}
    while IFS= read -r candidate; do
        case $candidate in
        $'\tfiles') compopt -o default ;;
        $'\tdirectories') compopt -o dirnames ;;
        *)
            candidate=${candidate%%$'\t'*}
            printf -v candidate %q "${candidate#"$kept"}"
            COMPREPLY+=("$candidate")
            ;;
        esac
    done < <("${1/#\~\//$HOME/}" complete -- "${words[@]:1}" 2>/dev/null)
}

complete -F _zfab zfab
