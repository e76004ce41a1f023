"""Giving the peers the same instruction set as our kernels.

OpenBLAS and NumPy choose their kernels when they are loaded, so that takes a new process. Left to
itself, an OpenBLAS that is older than the processor can choose its slowest.
"""

import os

SETTINGS = {
    "avx2": {
        "OPENBLAS_CORETYPE": "Haswell",
        "NPY_DISABLE_CPU_FEATURES": "X86_V4 AVX512_ICL AVX512_SPR",
    },
    "avx512": {"OPENBLAS_CORETYPE": "SkylakeX"},
}


def environment(name):
    return os.environ | SETTINGS.get(name, {})
