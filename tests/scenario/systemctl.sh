#!/bin/sh
# Stands in for systemctl and systemd, for one instance of zfab@.service. It runs the unit's own
# commands with its capabilities; the rest of its sandbox needs a real systemd.
set -eu
unit=/etc/systemd/system/zfab@.service
state=/run/systemd/system
instance=${2-}
instance=${instance#zfab@}

setting() {
    sed -n "s/^$1=-\?//p" "$unit" | sed "s/%i/${instance%.service}/g"
}

start() {
    mkdir -p "/run/$(setting RuntimeDirectory)"
    chmod "$(setting RuntimeDirectoryMode)" "/run/$(setting RuntimeDirectory)"
    capabilities=-all$(setting CapabilityBoundingSet | sed 's/ \?CAP_/,+/g' | tr '[:upper:]' '[:lower:]')
    # shellcheck source=/dev/null
    . "$(setting EnvironmentFile)"
    eval "export $(setting Environment)"
    eval "exec setpriv --no-new-privs --bounding-set=$capabilities $(setting ExecStart |
        sed 's/ [$]ZFAB_OPTIONS//') $ZFAB_OPTIONS" >"$state/journal" 2>&1 </dev/null &
    export MAINPID=$!
    eval "$(setting ExecStartPost)" || { cat "$state/journal" >&2 && exit 1; }
    echo "$MAINPID" >"$state/pid"
}

stop() {
    kill "$(cat "$state/pid")"
    while [ -n "$(ls /run/zfab)" ]; do sleep 0.05; done
    rm "$state/pid"
}

case $1 in
show)
    echo LoadState=loaded
    if [ -e "$state/pid" ]; then echo ActiveState=active; else echo ActiveState=inactive; fi
    ;;
is-enabled) if [ -e "$state/enabled" ]; then echo enabled; else echo disabled && exit 1; fi ;;
enable) touch "$state/enabled" ;;
disable) rm "$state/enabled" ;;
daemon-reload) ;;
start | stop) "$1" ;;
restart)
    [ ! -e "$state/pid" ] || stop
    start
    ;;
*) exit 1 ;;
esac
