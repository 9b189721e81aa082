# Completion for fish. `zfab complete` works out the candidates.

function __zfab_complete
    set -l words (commandline --tokenize --cut-at-cursor --current-process)
    set -l token (commandline --cut-at-cursor --current-token)
    set -l typed (string unescape -- "$token")
    set -l lead (string match --regex -- '^--[^=]*=' "$token")
    set -l path (string replace --regex -- '^--[^=]*=' '' "$token")
    set -l program (string replace --regex '^~/' "$HOME/" -- $words[1])

    for line in ($program complete -- $words[2..-1] "$typed" 2>/dev/null)
        switch $line
            case \tfiles
                printf '%s\n' "$lead"(__fish_complete_path "$path")
            case \tdirectories
                printf '%s\n' "$lead"(__fish_complete_directories "$path")
            case '*'
                printf '%s\n' $line
        end
    end
end

complete --command zfab --no-files --arguments '(__zfab_complete)'
