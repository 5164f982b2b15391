# Completion of conduct for fish.
function __conduct_complete
    set -l before (commandline -opc)
    set -l typed (commandline -ct)
    set -e before[1]
    set -l candidates (conduct __complete -- $before "$typed" 2>/dev/null)
    if set -q candidates[1]
        printf '%s\n' $candidates
    else
        __fish_complete_path "$typed"
    end
end
complete -c conduct -f -k -a '(__conduct_complete)'
