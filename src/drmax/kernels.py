"""The one way to declare a Numba kernel, and to use the cores without letting their number change a result."""

import inspect
import os
import zlib
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from llvmlite import ir
from numba.core import cgutils, event
from numba.extending import intrinsic

from drmax.arrays import Floats

Kernel = TypeVar("Kernel", bound=Callable[..., object])
Outcome = TypeVar("Outcome")

# Reordered sums let loops vectorize; infinities and NaN keep their meaning.
_FAST_MATH = {"reassoc", "contract", "nsz", "arcp"}


def kernel(function: Kernel, *, brief: bool = False) -> Kernel:
    """Compile an array-only function on first use, cached on disk where a folder is writable.

    A cached kernel keeps a stale copy of a kernel from another file, so such a caller needs `kernel_calling`.
    Never return an array inside a tuple: Numba then turns a Ctrl-C into a SystemError.
    Give a sum over short arrays a loop of its own. A loop that also writes is vectorized only if its arrays lie
    far enough apart, so the last digits of its sum would depend on their addresses.
    A `brief` one makes no array. It keeps the GIL and counts no references, which spares 25 ns an argument.
    """
    # Without inlining, a fresh process and one that reads the cache run differently optimized copies of a callee.
    options = {"forceinline": True, "nogil": not brief, "_nrt": not brief}
    compiled = numba.njit(fastmath=_FAST_MATH, error_model="numpy", **options)(function)
    with suppress(RuntimeError):  # no writable folder: compile in each process
        compiled.enable_caching()
    return cast(Kernel, compiled)


def kernel_calling(*kernels: Any, brief: bool = False) -> Callable[[Kernel], Kernel]:
    """`kernel` for a caller of other files' kernels. Its name in the cache follows their source, so none is stale."""
    source = b"".join(Path(inspect.getfile(inspect.unwrap(called))).read_bytes() for called in kernels)

    def declare(function: Kernel) -> Kernel:
        function.__qualname__ += f"_{zlib.crc32(source):x}"
        return kernel(function, brief=brief)

    return declare


def unchecked(compiled: Kernel, *like: Any) -> Kernel:
    """A kernel's code for arguments `like` these. It skips the check of their types, so the caller must be sure."""
    return cast(Kernel, cast(Any, compiled).compile(tuple(map(numba.typeof, like))))


@kernel
def dot(a: Floats, b: Floats) -> float:
    """⟨a, b⟩. On long vectors `@` wakes the BLAS threads, which then spin against ours and reorder the sum."""
    total = 0.0
    for i in range(len(a)):
        total += a[i] * b[i]
    return total


@intrinsic  # type: ignore[untyped-decorator]
def prefetch(typing_context: Any, array: Any, index: Any, keep: Any) -> Any:
    """For kernels: start loading an entry of a contiguous vector; a wrong index is harmless.

    Without `keep`, which must be a literal, it is read once and pushes nothing out of the shared cache.
    """
    if not isinstance(keep, numba.types.BooleanLiteral):
        return None

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        data = context.make_array(array)(context, builder, arguments[0]).data
        offset = context.cast(builder, arguments[1], index, numba.intp)
        address = builder.bitcast(builder.gep(data, [offset]), cgutils.voidptr_t)
        # The flags are: for reading, how long to keep it, and data.
        operands = [address, *map(cgutils.int32_t, (0, 3 * keep.literal_value, 1))]
        kind = ir.FunctionType(ir.VoidType(), [operand.type for operand in operands])
        builder.call(builder.module.declare_intrinsic("llvm.prefetch", [address.type], kind), operands)

    return numba.void(array, index, keep), generate


_compilation = event.TimingListener()
event.register("numba:compiler_lock", _compilation)


def seconds_compiling() -> float:
    """How long this process has spent compiling kernels and loading them from the cache."""
    return float(_compilation.duration) if _compilation.done else 0.0


@cache
def _pool() -> ThreadPoolExecutor:
    return ThreadPoolExecutor(max(1, numba.config.NUMBA_NUM_THREADS - 1), thread_name_prefix="drmax")


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_pool.cache_clear)


def in_parallel(task: Callable[[int], Outcome], count: int) -> list[Outcome]:
    """Return `[task(0), ..., task(count - 1)]`, computed on up to `NUMBA_NUM_THREADS` threads.

    Derive `count` from the data alone, so that results do not depend on the number of threads.
    """
    if count == 1 or numba.config.NUMBA_NUM_THREADS == 1:
        return [task(part) for part in range(count)]
    futures = [_pool().submit(task, part) for part in range(1, count)]
    outcomes = {0: task(0)}
    # The caller takes whatever the pool has not started, so a busy pool never makes it wait idle.
    for part in range(count - 1, 0, -1):
        if futures[part - 1].cancel():
            outcomes[part] = task(part)
    return [outcomes[part] if part in outcomes else futures[part - 1].result() for part in range(count)]
