#!/bin/sh
# fetch-repositories.sh LIST FOLDER [SECONDS]: bring each listed repository up to date, once or every SECONDS.
# Work trees are updated in place, so the indexer sees only the files that changed.
set -u
list=$1 folder=$2 pause=${3:-}
export GIT_TERMINAL_PROMPT=0 GIT_HTTP_LOW_SPEED_LIMIT=1000 GIT_HTTP_LOW_SPEED_TIME=60
trap 'exit 0' TERM

update() {
    case $1 in .* | */*) echo "$1 is no plain folder name. A line is: NAME URL [BRANCH]" >&2; return 1 ;; esac
    tree=$folder/$1
    git -c init.defaultBranch=main init -q "$tree" || return
    rm -f "$tree/.git/index.lock" "$tree/.git/shallow.lock" # left by a kill: nothing else writes here
    git -C "$tree" config remote.origin.url "$2" &&
        git -C "$tree" fetch -q --depth 1 --no-tags origin "${3:-HEAD}" &&
        git -C "$tree" reset -q --hard FETCH_HEAD
}

update_all() {
    awk '{ sub(/^\357\273\277/, ""); sub(/\r$/, "") } NF && $1 !~ /^#/' "$list" | {
        failed=0
        while read -r name url branch; do
            update "$name" "$url" "$branch" < /dev/null || { echo "$name was not updated" >&2; failed=1; }
        done
        exit $failed
    }
}

[ -n "$pause" ] || { update_all; exit; }
while :; do
    sleep "$pause" &
    wait $!
    update_all
done
