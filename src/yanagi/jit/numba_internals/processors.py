"""The processors that kernels are compiled for: this one, and plainer ones whose code runs on a whole family."""

import functools
import platform
from typing import NamedTuple

from numba.core import codegen, config, registry


class Processor(NamedTuple):
    """As LLVM names it. Each feature begins with + or -."""

    name: str
    features: str

    def environment(self) -> dict[str, str]:
        """The variables that make a new process compile for it, and take no other's code."""
        return {"NUMBA_CPU_NAME": self.name, "NUMBA_CPU_FEATURES": self.features}


_PLAINEST = Processor("generic", "")
# Nearly every x86 processor since 2015. Code without its wide vectors is much slower.
_WITH_AVX2 = Processor("x86-64-v3", "+avx,+avx2,+bmi,+bmi2,+cx16,+f16c,+fma,+lzcnt,+movbe,+popcnt,+sse4.2,+xsave")


def own_processor() -> Processor:
    """What this process compiles for."""
    return Processor(*registry.cpu_target.target_context.codegen().magic_tuple()[1:])


@functools.cache
def portable_processors() -> list[Processor]:
    """Those whose code runs here and on others of this family, the fastest first."""
    is_x86 = platform.machine().lower() in ("x86_64", "amd64")
    if is_x86 and set(_WITH_AVX2.features.split(",")) <= set(codegen.get_host_cpu_features().split(",")):
        return [_WITH_AVX2, _PLAINEST]
    return [_PLAINEST]


def stand_ins() -> list[Processor]:
    """Whose code may be loaded where ours is not in the cache. Nobody's, if a processor was asked for by name."""
    return portable_processors() if config.CPU_NAME is None and config.CPU_FEATURES is None else []
