# SPDX-License-Identifier: MIT
# Completion of triga for fish.

function __triga_in
    set -l words (commandline -opc)
    test "$words[2]" = $argv[1]
end

function __triga_needs_command
    contains -- "$(commandline -opc | tail -n +2)" '' help
end

function __triga_devices
    set -l triga (commandline -opc)[1]
    command -q $triga; or set triga triga
    $triga devices --json 2>/dev/null |
        sed -n '/"devices": \[/,/^  \]/s/^      "name": "\(.*\)".*/\1/p'
end

function __triga_device_list
    set -l before (commandline -ct | string replace -r '^--devices=' '' | string match -r '^.*,')
    printf "%s\n" "$before"auto "$before"(__triga_devices)
end

function __triga_program
    set -l line (commandline -cp | string replace -rf '^.*? -- ' ''); or return
    complete -C "$line"
end

complete -c triga -f
complete -c triga -n '__triga_in ""' -a help -d 'describe a command'
complete -c triga -n '__triga_in ""' -l version -d 'print the version'
# @TABLES@
