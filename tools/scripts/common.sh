# What the scripts in the repository's root share. Source it from bash.

set -euo pipefail

source_dir=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd)
build_dir=$(realpath -m "${CARINA_BUILD_DIR:-$source_dir/build}")
venv_dir=$(realpath -m "${CARINA_VENV:-$source_dir/.venv}")
export CARINA_BUILD_DIR=$build_dir
export CARINA_CACHE_HOME=${XDG_CACHE_HOME:-$HOME/.cache}/carina-dev

cmake_options=()

step() {
  printf '\n==> %s\n' "$*" >&2
}

fail() {
  printf 'error: %s\n' "$*" >&2
  exit 1
}

has() {
  command -v "$1" >/dev/null
}

# Installs those of the given Debian packages that are missing. On other systems
# that is left to the user, and CMake says what it cannot find.
install_packages() {
  has apt-get && has dpkg-query || return 0
  local package missing=()
  for package; do
    [[ $(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null) == installed ]] ||
      missing+=("$package")
  done
  ((${#missing[@]})) || return 0

  step "Installing ${missing[*]}"
  local apt=(env DEBIAN_FRONTEND=noninteractive apt-get -q -o DPkg::Lock::Timeout=300)
  if ((EUID != 0)); then
    has sudo || fail "there is no sudo; as root, run: apt-get install ${missing[*]}"
    apt=(sudo "${apt[@]}")
  fi
  "${apt[@]}" update >&2
  "${apt[@]}" install -y --no-install-recommends "${missing[@]}" >&2
}

# unpack_package FOLDER PACKAGE APT... unpacks one, without what it depends on.
unpack_package() {
  local scratch
  scratch=$(mktemp -d)
  (cd "$scratch" && "${@:3}" download "$2")
  dpkg -x "$scratch"/*.deb "$1"
  rm -r "$scratch"
}

# unpack_packages ROOT ARCHITECTURE SUITES PACKAGE... makes ROOT a system of these and
# all that they depend on, and installs nothing. foreign_apt is then apt for it.
unpack_packages() {
  local root=$1 mirror suite package
  # shellcheck disable=SC2016
  mirror=$(apt-get indextargets --no-release-info --format '$(REPO_URI)' | grep -v security | sed -n 1p)
  rm -rf "$root"
  mkdir -p "$root"/{lists,archives}/partial "$root/usr/lib"
  ln -s usr/lib "$root/lib"
  touch "$root/status"
  for suite in $3; do
    echo "deb $mirror $suite main"
  done >"$root/list"
  foreign_apt=(apt-get -q -o "Dir::Etc::sourcelist=$root/list" -o Dir::Etc::sourceparts=-
    -o "Dir::State=$root" -o "Dir::State::status=$root/status" -o "Dir::Cache=$root"
    -o "APT::Architecture=$2" -o "APT::Architectures=$2")
  "${foreign_apt[@]}" update
  "${foreign_apt[@]}" install -dy --no-install-recommends "${@:4}"
  for package in "$root"/archives/*.deb; do
    dpkg --fsys-tarfile "$package" | tar -x --keep-directory-symlink -C "$root"
  done
  rm "$root"/archives/*.deb
}

# Installed, it would register itself for every foreign program.
unpack_emulator() {
  unpack_package "$1/qemu" qemu-user-static apt-get -q >&2
}

configure() {
  local options=(-G Ninja)
  if has clang++-22; then
    options+=(-DCMAKE_C_COMPILER=clang-22 -DCMAKE_CXX_COMPILER=clang++-22)
    has ld.lld-22 && options+=(-DCMAKE_EXE_LINKER_FLAGS=-fuse-ld=lld-22)
  fi
  if has ccache; then
    # Without these, ccache stores nothing that uses a precompiled header.
    local sloppiness=pch_defines,time_macros,include_file_mtime,include_file_ctime
    options+=("-DCMAKE_CXX_COMPILER_LAUNCHER=env;CCACHE_SLOPPINESS=$sloppiness;ccache")
  fi
  step "Configuring $build_dir"
  cmake -S "$source_dir" -B "$build_dir" "${options[@]}" "${cmake_options[@]}" >&2
}

# Switches to a build under ASan and UBSan, in a folder of its own.
use_sanitizers() {
  install_packages libclang-rt-22-dev
  build_dir=$build_dir-sanitize
  cmake_options+=(-DCARINA_SANITIZE=ON)
  export CARINA_BUILD_DIR=$build_dir
  # A finding aborts, since the status 1 would pass for a refusal. MLIR is not
  # instrumented, so its arenas would not take back the poison that ours give.
  export ASAN_OPTIONS=abort_on_error=1:allow_user_poisoning=0
  export UBSAN_OPTIONS=abort_on_error=1:print_stacktrace=1
  export LSAN_OPTIONS="suppressions='$source_dir/test/leaks.supp':print_suppressions=0"
}

# Builds the given targets, or all. An existing configuration is kept.
build() {
  install_packages libmlir-22-dev mlir-22-tools llvm-22-dev clang-22 lld-22 zlib1g-dev \
    libzstd-dev cmake ninja-build ccache flatbuffers-compiler libflatbuffers-dev libgtest-dev \
    python3-psutil libxxhash-dev nlohmann-json3-dev opencl-c-headers ocl-icd-libopencl1 \
    pocl-opencl-icd oclgrind
  [[ -f $build_dir/build.ninja || -f $build_dir/Makefile ]] || configure
  step "Building"
  cmake --build "$build_dir" --parallel "${CMAKE_BUILD_PARALLEL_LEVEL:-$(nproc)}" \
    --target "${@:-all}" >&2
}

# Puts the pinned Python packages first on the path.
activate_venv() {
  local requirements=$source_dir/test/requirements.txt
  local installed=$venv_dir/installed-requirements.txt
  if ! cmp -s "$requirements" "$installed" || [[ ! -x $venv_dir/bin/python ]]; then
    install_packages python3-venv
    step "Installing the Python packages into $venv_dir"
    [[ -x $venv_dir/bin/python && -x $venv_dir/bin/pip ]] || python3 -m venv "$venv_dir"
    "$venv_dir/bin/python" -m pip install --quiet --disable-pip-version-check -r "$requirements" >&2
    cp "$requirements" "$installed"
  fi
  export PATH=$venv_dir/bin:$PATH
  export PYTHONPATH=$source_dir/python:$source_dir/test/support:$source_dir/test${PYTHONPATH:+:$PYTHONPATH}
}
