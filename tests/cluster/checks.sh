# shellcheck shell=bash
# For the tests that drive programs from a shell. Gives them check and summary, $root, and a folder $work that
# goes away at the end.

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
# shellcheck source=scripts/one-gpu.sh
TMPDIR=$work . "$root/scripts/one-gpu.sh"
# scripts/test installs only Ninja, and CMake's default is make.
command -v make >/dev/null || export CMAKE_GENERATOR=${CMAKE_GENERATOR:-Ninja}

skip() {
  echo "skipped: $*"
  exit 77
}

# quietly COMMAND...: its output goes into the file `log`, and is shown only if it fails.
quietly() { "$@" >log 2>&1 || { cat log && return 1; }; }

# snapshot FOLDER: makes a git repository of the project's files as they are now, committed or not.
snapshot() {
  command -v git >/dev/null || skip "git is not installed"
  mkdir "$1"
  cp -r "$root"/{CMakeLists.txt,LICENSE,pyproject.toml,bindings,cmake,docs,include,examples,apps,benchmarks,tests} "$1"
  git -C "$1" init -q
  git -C "$1" checkout -q -b main
  git -C "$1" add .
  git -C "$1" -c user.name=test -c user.email=test@localhost -c commit.gpgsign=false commit -q -m Snapshot
}

# expect FILE PATTERN...: each extended regular expression matches a line.
expect() {
  local pattern
  for pattern in "${@:2}"; do
    grep -Eq -- "$pattern" "$1" && continue
    echo "no line matches: $pattern"
    cat "$1"
    return 1
  done
}

# eventually SECONDS COMMAND...
eventually() {
  local deadline=$((SECONDS + $1))
  until "${@:2}"; do
    [ "$SECONDS" -lt "$deadline" ] || { echo "gave up waiting for: ${*:2}" >&2 && return 1; }
    sleep 0.1
  done
}
