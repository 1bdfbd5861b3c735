#!/bin/sh
# Runs validator.py for BOINC's script_validator, which holds every status but 0 and 3 against the
# volunteer. So only a verdict is passed on: Python may be missing, killed, or unable to read.
# Even 3 can cost credit, if two other results agree meanwhile, so a fault is first waited out.
here=$(dirname "$0")
for pause_s in 1 2 4 8 16 32 0; do
    python3 -ES "$here/validator.py" "$@"
    status=$?
    case $status in
    0) exit 0 ;;
    11) exit 1 ;;
    12) exit 2 ;;
    esac
    # bin/stop makes that file, and then waits for the daemon.
    [ -e "$here/../../stop_daemons" ] && break
    sleep $pause_s
done
echo "periastron validator: no verdict (status $status), so BOINC is to try later: $*" >&2
exit 3
