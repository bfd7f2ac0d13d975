# shellcheck shell=bash
# Sourced by scripts/demo and scripts/test. Finds or installs the dependencies, and configures the build.
#
# What the machine has is used as it is. What it lacks comes from the first of these that works: apt (as root or
# with a sudo that asks no password), conda-forge, or the makers' own releases. The last two go into .deps/.
#
#   HALOCLINE_BUILD        the build folder (default: build)
#   HALOCLINE_INSTALL_VIA  the sources to try (default: "apt conda upstream"; "none" installs nothing)

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
deps=$root/.deps
build=${HALOCLINE_BUILD:-$root/build}
export PATH=$PATH:$deps/bin

# Shared C++ libraries from conda-forge need a newer libstdc++ than most systems have; its Catch2 3.5 is static.
#  name          apt                               conda-forge     upstream
packages="
   MPI           openmpi-bin,libopenmpi-dev        openmpi         -
   CLI11         libcli11-dev                      cli11           CLIUtils/CLI11@v2.4.2
   nlohmann_json nlohmann-json3-dev                nlohmann_json   nlohmann/json@v3.11.3
   Catch2        catch2                            catch2=3.5      catchorg/Catch2@v3.7.1
   benchmark     libbenchmark-dev                  -               google/benchmark@v1.9.1
   PNG           libpng-dev                        libpng,zlib     -
   FFTW          libfftw3-dev                      fftw            -
   hwloc         libhwloc-dev                      libhwloc        -
   compiler      g++                               -               -
   make          ninja-build                       ninja           pip:ninja
   cmake         cmake                             cmake>=3.25     pip:cmake
   NumPy         python3-numpy                     numpy           pip:numpy
   SciPy         python3-scipy                     scipy           pip:scipy
   git           git                               git             -
   Fortran       gfortran                          -               -
   nanobind      python3-dev,python3-venv          -               pip:nanobind,pip:numpy,pip:mpi4py"

note() { echo "halocline: $*" >&2; }
exists() { command -v "$1" >/dev/null; }

cmake_is_recent() {
  exists cmake && printf '%s\n' 3.25 "$(cmake --version | sed -n '1s/[^0-9]*//p')" | sort -CV
}

# A CMake of our own has to come before the old one of the system; nothing else in .deps/ may.
cmake_at_hand() {
  local folder
  for folder in "$deps/bin" "$deps/python/bin"; do
    if ! cmake_is_recent && [ -x "$folder/cmake" ]; then
      mkdir -p "$deps/cmake"
      ln -sf "$folder/cmake" "$folder/ctest" "$folder/cpack" "$deps/cmake/"
      PATH=$deps/cmake:$PATH
    fi
  done
  cmake_is_recent
}

# Whether any Python can run this code.
python_runs() {
  local python
  for python in $(type -ap python3) "$deps/python/bin/python3"; do
    "$python" -c "$1" 2>/dev/null && return 0
  done
  return 1
}

generator() { if exists ninja; then echo Ninja; else echo "Unix Makefiles"; fi; }

probe_libraries() {
  local folder
  folder=$(mktemp -d)
  if ! cmake -S "$root/scripts/probe" -B "$folder" -G "$(generator)" "${cmake_options[@]}" >"$folder/log" 2>&1; then
    cat "$folder/log" >&2
    note "CMake cannot use the C++ compiler"
    exit 1
  fi
  absent_libraries=$(cat "$folder/missing")
  rm -rf "$folder"
}

# Leaves in the array `missing` those of its entries that are still not there.
recheck() {
  local name still=() probed=false
  for name in "${missing[@]}"; do
    case $name in
      compiler) exists "${CXX:-c++}" || exists g++ || exists clang++ ;;
      make) exists ninja || exists make ;;
      cmake) cmake_at_hand ;;
      NumPy) python_runs 'import numpy' ;;
      SciPy) python_runs 'import scipy' ;;
      nanobind) python_runs 'import nanobind, numpy, sysconfig; open(sysconfig.get_path("include") + "/Python.h")' ;;
      Fortran) exists "${FC:-gfortran}" ;;
      git) exists git ;;
      *)
        $probed || probe_libraries
        probed=true
        ! grep -qx "$name" <<<"$absent_libraries"
        ;;
    esac || still+=("$name")
  done
  missing=("${still[@]}")
}

# The entries of one column of the table for what is missing, one a line.
column() {
  awk -v column="$1" -v names=" ${missing[*]} " \
    'index(names, " " $1 " ") && $column != "-" { gsub(",", "\n", $column); print $column }' <<<"$packages"
}

install_via_apt() {
  local apt=(env DEBIAN_FRONTEND=noninteractive apt-get -qq) names=() name
  exists apt-get || return 0
  if [ "$(id -u)" != 0 ]; then
    sudo -n true 2>/dev/null || return 0
    apt=(sudo -n "${apt[@]}")
  fi
  if [ -z "${apt_updated:-}" ]; then "${apt[@]}" update >&2 || return 0; fi
  apt_updated=yes
  for name in $(column 2); do
    # Before Ubuntu 24.04 and Debian 13 it is version 2.
    if [ "$name" = catch2 ] && ! grep -q '^Version: [3-9]' <<<"$(apt-cache show catch2 2>&1)"; then continue; fi
    names+=("$name")
  done
  [ ${#names[@]} -gt 0 ] || return 0
  note "installing ${names[*]} with apt"
  "${apt[@]}" install -y --no-install-recommends "${names[@]}" >/dev/null
}

install_via_conda() {
  local conda names
  conda=$(type -P micromamba mamba conda | sed -n 1p) || true
  mapfile -t names < <(column 3)
  [ -n "$conda" ] && [ ${#names[@]} -gt 0 ] || return 0
  note "installing ${names[*]} from conda-forge into $deps"
  # This makes any folder an environment, also one that already holds something.
  mkdir -p "$deps/conda-meta"
  touch "$deps/conda-meta/history"
  "$conda" install -q -y -p "$deps" --override-channels -c conda-forge "${names[@]}" >&2
}

# Also for the tools of .ci/run.
pip_install() {
  [ -x "$deps/python/bin/pip" ] || python3 -m venv "$deps/python" || return 1
  "$deps/python/bin/pip" install -q --disable-pip-version-check "$@" >&2
}

build_from_git() {
  local folder status=0
  folder=$(mktemp -d)
  GIT_TERMINAL_PROMPT=0 git -c advice.detachedHead=false clone -q --depth 1 --branch "${1#*@}" \
    "https://github.com/${1%@*}" "$folder/source" &&
    cmake -S "$folder/source" -B "$folder/build" -G "$(generator)" --no-warn-unused-cli \
      -DCMAKE_BUILD_TYPE=Release -DCMAKE_INSTALL_PREFIX="$deps" -DCMAKE_INSTALL_LIBDIR=lib -DBUILD_TESTING=OFF \
      -DCLI11_BUILD_TESTS=OFF -DCLI11_BUILD_EXAMPLES=OFF -DCLI11_BUILD_DOCS=OFF -DJSON_BuildTests=OFF \
      -DBENCHMARK_ENABLE_TESTING=OFF -DBENCHMARK_ENABLE_WERROR=OFF >/dev/null &&
    cmake --build "$folder/build" --parallel "$(jobs_at_once)" --target install >/dev/null || status=$?
  rm -rf "$folder"
  return "$status"
}

install_via_upstream() {
  local source
  for source in $(column 4); do
    note "installing ${source#pip:} into $deps"
    case $source in
      pip:*) pip_install "${source#pip:}" ;;
      *) build_from_git "$source" ;;
    esac || note "that failed"
  done
  if [ -x "$deps/python/bin/ninja" ]; then PATH=$PATH:$deps/python/bin; fi
}

# Installs what it can of NAME..., and leaves the rest in `missing`.
provide() {
  local via
  missing=("$@")
  recheck
  for via in ${HALOCLINE_INSTALL_VIA:-apt conda upstream}; do
    [ ${#missing[@]} -gt 0 ] || break
    case $via in
      none) break ;;
      apt | conda | upstream) "install_via_$via" || note "installing with $via failed" ;;
      *)
        note "HALOCLINE_INSTALL_VIA has '$via', but takes apt, conda, upstream or none"
        exit 2
        ;;
    esac
    hash -r
    recheck
  done
}

# require "NEEDED..." "OPTIONAL..."
require() {
  local name fatal=false
  # shellcheck disable=SC2086
  provide $1 ${2:-}
  for name in "${missing[@]}"; do
    if [[ " $1 " == *" $name "* ]]; then
      note "$name is missing and could not be installed: load its module, or install it under $deps"
      fatal=true
    else
      note "going on without $name"
    fi
  done
  if $fatal; then exit 1; fi
}

# A login node has many cores, but they are everyone's.
jobs_at_once() {
  local cores
  cores=$(nproc)
  echo "${CMAKE_BUILD_PARALLEL_LEVEL:-$((cores < 16 ? cores : 16))}"
}

# configure "NEEDED..." "OPTIONAL..." CMAKE_OPTION...: CMake's output is left in $build/configure.log.
configure() {
  cmake_options=("${@:3}")
  require "compiler make cmake"
  require "$1" "$2"
  [ -f "$build/CMakeCache.txt" ] || cmake_options+=(-G "$(generator)")
  mkdir -p "$build"
  if ! cmake -S "$root" -B "$build" "${cmake_options[@]}" >"$build/configure.log" 2>&1; then
    cat "$build/configure.log" >&2
    exit 1
  fi
}

cached() { sed -n "s/^$1:[A-Z]*=//p" "$build/CMakeCache.txt"; }
