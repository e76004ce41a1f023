"""The calls that have a peer, without AVX-512."""

from bench import sweep

INSTRUCTION_SET = "avx2"

TITLE = "The same on AVX2"
NOTE = """The calls that have a peer. Our kernels, OpenBLAS and NumPy are all held to AVX2, as on
most laptops."""


def cases():
    return (case for case in sweep.cases() if case.peers)
