#!/usr/bin/env bash
# Cross-builds a wheel, installs it into a Windows CPython under wine, and runs pytest there with
# the given arguments. Needs micromamba; Debian's wine, wine64, clang-19, lld-19 and
# g++-mingw-w64-x86-64-posix; and a python on the PATH with uv and the build's requirements.
set -euo pipefail
cd "$(dirname "$0")/.."
folder=$PWD/build/windows
windows_python=$folder/wine/drive_c/Python
# The wheel takes its tag from the Python that builds it.
version=$(python -c 'import sys; print("%d.%d" % sys.version_info[:2])')

# NumPy needs Microsoft's C run time, which comes with this CPython, in place of wine's.
export WINEPREFIX=$folder/wine WINEDEBUG=-all WINEDLLOVERRIDES='ucrtbase=n,b;mscoree,mshtml='
# Wine 8 crashes on loading Tk, which matplotlib would try.
export MPLBACKEND=Agg

if [[ ! -e $folder/ready ]]; then
    rm -rf "$WINEPREFIX"
    wine winecfg -v win10
    micromamba create --yes --quiet --prefix "$windows_python" --platform win-64 \
        --channel conda-forge "python=$version"
    # micromamba puts pip where Linux would, and wine could take that folder for Lib.
    rm -rf "${windows_python:?}/lib"
    touch "$folder/ready"
fi
# Wine 8 lacks this source of random bytes, without which polars cannot be imported.
primitives=$WINEPREFIX/drive_c/windows/system32/bcryptprimitives.dll
[[ -e $primitives ]] || x86_64-w64-mingw32-gcc-posix -shared -x c -o "$primitives" - << 'END'
#include <windows.h>
#include <ntsecapi.h>
BOOL ProcessPrng(BYTE* bytes, SIZE_T count) { return RtlGenRandom(bytes, count); }
END
# Unlike pip, uv follows the requirements that apply to Windows alone.
uv pip install --quiet --python-version "$version" --python-platform windows --only-binary :all: \
    --target "$windows_python/Lib/site-packages" --requirements pyproject.toml --extra test pip

rm -rf "$folder/wheel"
_PYTHON_HOST_PLATFORM=win-amd64 SETUPTOOLS_EXT_SUFFIX=.cp${version/./}-win_amd64.pyd \
    python -m pip wheel --quiet --no-build-isolation --no-deps --wheel-dir "$folder/wheel" \
    -Cbuild-dir="$folder/objects" -Ccmake.toolchain-file="$PWD/tests/windows.cmake" \
    -Ccmake.define.PYBIND11_USE_CROSSCOMPILING=ON \
    -Ccmake.define.Python_INCLUDE_DIR="$windows_python/include" \
    -Ccmake.define.Python_LIBRARY="$windows_python/libs/python${version/./}.lib" .

# Python under wine cannot start with some of Linux's streams, such as files, so it gets pipes.
run() {
    : | WINEPATH=$windows_python/Library/bin wine "$windows_python/python.exe" "$@" 2>&1 | cat
}
run -m pip install --quiet --no-index --no-deps --force-reinstall "$folder"/wheel/*.whl
run -c 'import splinefast; splinefast.show_config()'
# A Dask cluster never starts under wine: it waits for a clock as coarse as that of Windows.
run -m pytest -m 'not cluster' "$@"
