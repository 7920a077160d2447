"""The CPU that code is compiled for. NUMBA_CPU_NAME and NUMBA_CPU_FEATURES choose another, as they do for numba."""

import platform

import llvmlite.binding as llvm
from numba.core import codegen, config

JIT = not config.DISABLE_JIT
X86 = platform.machine().lower() in ("x86_64", "amd64")
CPU_NAME: str = llvm.get_host_cpu_name() if config.CPU_NAME is None else config.CPU_NAME
CPU_FEATURES: str = codegen.get_host_cpu_features() if config.CPU_FEATURES is None else config.CPU_FEATURES


def vector_registers(features: str) -> tuple[int, int]:
    """The bytes in one vector register, and how many of them the CPU has."""
    present = features.split(",")
    if "+avx512f" in present:
        return 64, 32
    if "+avx" in present:
        return 32, 16
    if "+neon" in present or platform.machine().lower() in ("arm64", "aarch64"):
        return 16, 32
    return 16, 16


VECTOR_BYTES, REGISTERS = vector_registers(CPU_FEATURES)
