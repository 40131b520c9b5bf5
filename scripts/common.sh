# shellcheck shell=bash
# Sourced by the other scripts.

set -euo pipefail

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
cd "$root"

# The Python environment of one of scripts/setup's groups. Checkouts share it.
venv() {
  echo "${XDG_CACHE_HOME:-$HOME/.cache}/rung/$1"
}

jobs_to_run() {
  echo "${CMAKE_BUILD_PARALLEL_LEVEL:-$(nproc)}"
}

# Runs a command, and shows its output only if it fails.
quietly() {
  local output
  output=$("$@" 2>&1) || {
    echo "$output" >&2
    return 1
  }
}

usage_error() {
  echo "scripts/${0##*/}: $1" >&2
  exit 2
}

# Prints the comment at the top of the running script.
show_help() {
  sed -n '2,/^$/s/^# \?//p' "scripts/${0##*/}"
  exit 0
}
