# What tests/run, examples/run and .ci/run share. LSQ_BUILD names another build folder.
set -euo pipefail
root=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd)
build=${LSQ_BUILD:-$root/build}
export CMAKE_BUILD_PARALLEL_LEVEL=${CMAKE_BUILD_PARALLEL_LEVEL:-$(getconf _NPROCESSORS_ONLN)}

# Installs those of the Debian or Ubuntu packages that are missing. On other systems, CMake names
# what it cannot find. Arguments that start with a dash are options of apt-get.
require() {
  command -v apt-get >/dev/null || return 0
  local package options=() missing=() sudo=()
  for package; do
    [[ $package != -* ]] || { options+=("$package") && continue; }
    [[ $(dpkg-query -Wf '${Status}' "$package" 2>/dev/null) == *" installed" ]] || missing+=("$package")
  done
  ((${#missing[@]})) || return 0
  echo "Installing with apt-get: ${missing[*]}" >&2
  ((EUID == 0)) || sudo=(sudo)
  "${sudo[@]}" apt-get update -qq
  "${sudo[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq "${options[@]}" \
    "${missing[@]}" >/dev/null
}

# configure PRESET FOLDER [OPTION...]
configure() {
  cmake -S "$root" --preset "$1" -B "$build/$2" --log-level=WARNING "${@:3}" >/dev/null
}
