"""How the model's functions are compiled, and the few things that Python cannot say."""

import hashlib
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
import numpy as np
from llvmlite import ir  # type: ignore[import-untyped]
from numba.core import cgutils
from numba.extending import intrinsic

from vffm_model.numerics import uncompiled
from vffm_model.numerics.typed import Array
from vffm_model.numerics.uncompiled import UNCOMPILED

_Function = TypeVar("_Function", bound=Callable[..., Any])

# No fast-math, so that vector width does not change results. No reference counts, as nothing
# is allocated.
OPTIONS: dict[str, Any] = {"error_model": "numpy", "_nrt": False, "no_cfunc_wrapper": True}
_CALLED_OPTIONS: dict[str, Any] = OPTIONS | {"no_cpython_wrapper": True}
# A call would pass every field of a stream's arrays one by one, which costs more than most bodies.
_INNER_OPTIONS: dict[str, Any] = _CALLED_OPTIONS | {"forceinline": True}

_BYTE = np.dtype(np.uint8)
_NEGLIGIBLE = 1e-200  # a mean that decays stops short of the denormals, which are slow


def compiled(function: _Function) -> _Function:
    """Compile a function that only other compiled functions call."""
    return cast("_Function", numba.njit(**_INNER_OPTIONS)(function))


def called(function: _Function) -> _Function:
    """As `compiled`, for a large function that is seldom run, and so not worth a copy each time."""
    return cast("_Function", numba.njit(**_CALLED_OPTIONS)(function))


def inlined(function: _Function) -> _Function:
    """For a function that returns records, which a compiled call would copy."""
    return cast("_Function", numba.njit(inline="always")(function))


def entry_point(*packages: str, nogil: bool = False) -> Callable[[_Function], _Function]:
    """Compile a function that Python calls, and cache it on disk until `packages` change.

    Numba's cache misses edits to any file but the function's own. Its key has the function's name,
    so that takes a digest of the code that is compiled into it.

    `nogil` lets other threads run meanwhile. It is only for functions that the bank's own thread
    calls: any other could find a stream's block freed under it.
    """
    root = Path(__file__).parents[1]
    sources = sorted(path for name in (*packages, "numerics") for path in root.glob(f"{name}/*.py"))
    code = b"".join(path.read_bytes() for path in (*sources, root / "state" / "memory.py"))

    def compile_entry(function: _Function) -> _Function:
        if UNCOMPILED:
            return np.errstate(all="ignore")(function)  # as silent as compiled code
        function.__qualname__ += f"_{hashlib.sha256(code).hexdigest()[:12]}"
        try:
            return cast("_Function", numba.njit(cache=True, nogil=nogil, **OPTIONS)(function))
        except RuntimeError:  # no folder is writable
            return cast("_Function", numba.njit(nogil=nogil, **OPTIONS)(function))

    return compile_entry


def callable_from_python(function: Any) -> Any:
    """A `compiled` function for a test to call. They lack the glue for that, to compile faster."""
    return function if UNCOMPILED else numba.njit(**OPTIONS)(function.py_func)


def _array_at(_: Any, address: Any, length: Any, dtype: Any) -> Any:
    """As `numba.carray`, which needs reference counts and takes no plain number as an address."""
    array_type = numba.types.Array(dtype.dtype, 1, "C")

    def generate(context: Any, builder: Any, _: Any, arguments: Any) -> Any:
        array = context.make_array(array_type)(context, builder)
        size = context.get_constant(numba.intp, context.get_abi_sizeof(array.data.type.pointee))
        data = builder.inttoptr(arguments[0], array.data.type)
        context.populate_array(
            array, data=data, shape=[arguments[1]], strides=[size], itemsize=size, meminfo=None
        )
        return array._getvalue()

    return array_type(numba.intp, numba.intp, dtype), generate


def _prefetch(_: Any, address: Any) -> Any:
    """Ask the processor to start loading an address. Any address is safe."""

    def generate(_: Any, builder: Any, __: Any, arguments: Any) -> None:
        pointer = builder.inttoptr(arguments[0], cgutils.voidptr_t)
        read, to_second_cache, data = map(cgutils.int32_t, (0, 2, 1))
        kind = ir.FunctionType(ir.VoidType(), [pointer.type, *3 * [cgutils.int32_t]])
        function = builder.module.declare_intrinsic("llvm.prefetch", [pointer.type], kind)
        builder.call(function, [pointer, read, to_second_cache, data])

    return numba.void(numba.intp), generate


def _move_bytes(_: Any, target: Any, source: Any, size: Any) -> Any:
    """C's memmove, between two addresses."""

    def generate(_: Any, builder: Any, __: Any, arguments: Any) -> None:
        to, origin = (builder.inttoptr(address, cgutils.voidptr_t) for address in arguments[:2])
        cgutils.raw_memmove(builder, to, origin, arguments[2], 1)  # type: ignore[no-untyped-call]

    return numba.void(numba.intp, numba.intp, numba.intp), generate


def _either(generator: Any, plain: _Function) -> _Function:
    return plain if UNCOMPILED else cast("_Function", intrinsic(generator))


move_bytes = _either(_move_bytes, uncompiled.move_bytes)
array_at = _either(_array_at, uncompiled.array_at)
prefetch = _either(_prefetch, uncompiled.prefetch)


@compiled
def clear(items: Array[Any]) -> None:
    """Set an array of numbers or records to zero."""
    data = array_at(items.ctypes.data, len(items) * items.itemsize, _BYTE)
    for i in range(len(data)):
        data[i] = 0


@compiled
def clip(value: float, low: float, high: float) -> float:
    return min(max(value, low), high)


@compiled
def average(mean: float, value: float, rate: float) -> float:
    """One step of an exponentially weighted mean."""
    mean += rate * (value - mean)
    return mean if abs(mean) > _NEGLIGIBLE else 0.0


@compiled
def turned(angle: float, near: float, turn: float) -> float:
    """The same angle, within half a turn of `near`."""
    whole: float = np.floor((near - angle) / turn + 0.5)
    return angle + turn * whole


@compiled
def to_half(value: float) -> int:
    """The code of a positive number, to within 0.4%. Codes are in order, and that of 0 is 0."""
    return int((np.float32(value).view(np.uint32) + 0x8000) >> 16)


@compiled
def from_half(code: int) -> float:
    return np.float64(np.uint32(np.uint32(code) << 16).view(np.float32))


@compiled
def median(a: float, b: float, c: float) -> float:
    return clip(a, min(b, c), max(b, c))
