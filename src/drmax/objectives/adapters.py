"""Functions written in PyTorch or JAX, differentiated by that library on its own device."""

from collections.abc import Callable
from typing import Any

import numpy as np

from drmax.arrays import Floats
from drmax.errors import InputError, import_extra
from drmax.objectives.function import Function


class TorchFunction(Function):
    """A function from a one-dimensional tensor to a tensor with one element.

    Args:
        function: The function, or a module. The gradients of its parameters are left alone.
        dim: The number of coordinates.
        device, dtype: Those of x. By default a module's own; otherwise the default device, and float64.
        declared: What `Function` takes: `monotone`, `concave`, `noisy`, `names` and so on.
    """

    def __init__(
        self,
        function: Callable[[Any], Any],
        *,
        dim: int,
        device: Any = None,
        dtype: Any = None,
        **declared: Any,
    ) -> None:
        torch = import_extra("torch", "torch")
        _require_callable(function)
        own = next(function.parameters(), None) if isinstance(function, torch.nn.Module) else None
        device = torch.device(device or (torch.get_default_device() if own is None else own.device))
        widest = torch.float32 if device.type == "mps" else torch.float64
        dtype = dtype or (widest if own is None else own.dtype)

        def value_and_gradient(x: Floats) -> tuple[float, Floats]:
            point = torch.tensor(x, dtype=dtype, device=device, requires_grad=True)
            with torch.enable_grad():
                value = function(point)
            if not isinstance(value, torch.Tensor) or value.numel() != 1:
                raise InputError(f"the function must return a tensor with one element, not {value!r:.80}")
            gradient = (
                torch.autograd.grad(value, point, allow_unused=True)[0] if value.requires_grad else None
            )
            if gradient is None:
                raise InputError("the function's value does not depend on x through PyTorch operations")
            return value.item(), gradient.cpu().double().numpy()

        super().__init__(value_and_gradient, True, dim=dim, **declared)


class JaxFunction(Function):
    """A function from a one-dimensional array to a scalar. It runs in float64, whatever JAX's global setting.

    Args:
        function: The function.
        dim: The number of coordinates.
        jit: Whether to compile it, which a function that branches on x does not allow.
        declared: What `Function` takes: `monotone`, `concave`, `noisy`, `names` and so on.
    """

    def __init__(
        self, function: Callable[[Any], Any], *, dim: int, jit: bool = True, **declared: Any
    ) -> None:
        jax = import_extra("jax", "jax")
        _require_callable(function)
        differentiated = jax.value_and_grad(function)
        both = jax.jit(differentiated) if jit else differentiated

        def value_and_gradient(x: Floats) -> tuple[float, Floats]:
            with jax.enable_x64(True):
                value, gradient = both(x)
                return float(value), np.asarray(gradient)

        super().__init__(value_and_gradient, True, dim=dim, **declared)


def _require_callable(function: Any) -> None:
    if not callable(function):
        raise InputError(f"function must be a function of x, not {function!r:.80}")
