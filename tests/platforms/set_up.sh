#!/usr/bin/env bash
# Builds an emulated system in a folder, and leaves FOLDER/SYSTEM/python, which runs its Python.
# Usage: set_up.sh windows|arm FOLDER. It needs Debian on x86-64, uv and micromamba, and for Windows the
# packages wine, wine64 and binutils-mingw-w64-x86-64.
set -euo pipefail
system=$1
project=$(cd "$(dirname "$0")/../.." && pwd)
mkdir -p "$2/$system"
cd "$2/$system"
here=$PWD

# Arguments: the platform's name in conda, its name in uv, and the folder of its packages.
install_python() {
  [ -d env ] || micromamba create --quiet --yes --no-pyc --prefix "$here/env" --platform "$1" --channel conda-forge python=3.12
  uv pip install --quiet --python-platform "$2" --python-version 3.12 --only-binary :all: --target "env/$3" \
    -r "$project/pyproject.toml" hypothesis lightgbm pandas pyarrow pytest sqlglot xgboost-cpu
}

set_up_windows() {
  install_python win-64 x86_64-pc-windows-msvc Lib/site-packages
  # Wine 8 aborts in the first, and lacks the second, from which Rust takes its random numbers.
  rm -f env/DLLs/_wmi.pyd
  printf 'LIBRARY bcryptprimitives.dll\nEXPORTS\nProcessPrng = advapi32.SystemFunction036\n' > random.def
  x86_64-w64-mingw32-ld --shared -e 0 random.def -o env/bcryptprimitives.dll
  cat > settings <<SETTINGS
export WINEPREFIX='$here/prefix' WINEDEBUG=-all WINEPATH='Z:$here/env;Z:$here/env/Library/bin'
export WINEDLLOVERRIDES='mscoree,mshtml,winedbg.exe=;ucrtbase,vcruntime140,vcruntime140_1,msvcp140,vcomp140=n,b'
export PYTHONPATH='Z:$project/src;Z:$project' YANAGI_CACHE_DIR='Z:$here/kernels'
SETTINGS
  [ -d prefix ] || (source settings && WINEDLLOVERRIDES='mscoree,mshtml=' wine winecfg -v win10)
  # Python under Wine needs pipes for its streams.
  cat > python <<LAUNCHER
#!/usr/bin/env bash
set -o pipefail
source '$here/settings'
true | wine '$here/env/python.exe' "\$@" 2>&1 | cat
LAUNCHER
}

set_up_arm() {
  install_python linux-aarch64 aarch64-manylinux_2_36 lib/python3.12/site-packages
  if [ ! -d root ]; then
    apt-get download -qq qemu-user-static libc6-arm64-cross libstdc++6-arm64-cross libgcc-s1-arm64-cross
    for package in *.deb; do
      dpkg -x "$package" root
      rm "$package"
    done
  fi
  # With PYTHONEXECUTABLE, the processes that Python starts come through here too.
  cat > python <<LAUNCHER
#!/usr/bin/env bash
export PYTHONPATH='$project/src:$project' YANAGI_CACHE_DIR=\${YANAGI_CACHE_DIR:-'$here/kernels'}
export PYTHONHOME='$here/env' PYTHONEXECUTABLE='$here/python'
exec '$here/root/usr/bin/qemu-aarch64-static' -cpu neoverse-n1 -L '$here/root/usr/aarch64-linux-gnu' \\
  '$here/env/bin/python3.12' "\$@"
LAUNCHER
}

"set_up_$system"
chmod +x python
