"""Objects that stay on the workers of a Dask cluster."""

import pickle
from collections.abc import Callable
from typing import Any

from drmax.errors import InputError, import_extra

_CONNECT_SECONDS = 10


def connected(cluster: Any) -> Any:
    """The Dask client itself, or a new one for a scheduler's address or a cluster object."""
    client = import_extra("distributed", "cluster").Client
    if isinstance(cluster, client):
        return cluster
    if not (cluster and isinstance(cluster, str)) and not hasattr(cluster, "scheduler_address"):
        raise InputError(f"a cluster is a Dask client or a scheduler's address, not {cluster!r:.80}")
    try:
        return client(cluster, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(f"no Dask scheduler answers at {cluster!r} ({error})") from None


class Held:
    """An object that knows its true size, so that Dask brings tasks to it instead of copying it to them."""

    def __init__(self, content: Any) -> None:
        self.content = content
        buffers: list[pickle.PickleBuffer] = []
        frame = import_extra("cloudpickle", "cluster").dumps(content, 5, buffer_callback=buffers.append)
        self._size = len(frame) + sum(buffer.raw().nbytes for buffer in buffers)

    def __sizeof__(self) -> int:
        return self._size


class Placed:
    """Futures of `Held` objects, with the workers that hold them. Dask remakes what a lost worker held."""

    def __init__(self, client: Any, futures: list[Any]) -> None:
        self.client = client
        self.futures = futures
        client.gather([client.submit(type, future, pure=False) for future in futures])  # waits, and raises
        holders = client.who_has(futures)
        self._holders = [list(holders[future.key]) or None for future in futures]

    def ask(self, function: Callable[..., Any], *arguments: Any) -> list[Any]:
        """`function(object, *arguments)` for each object, in order. Only arguments and answers travel."""
        answers: list[Any] = self.client.gather(self._submit(_answer, function, arguments))
        return answers

    def derive(self, function: Callable[..., Any], *arguments: Any) -> "Placed":
        """The same, but the answers stay on the workers."""
        return Placed(self.client, self._submit(_derived, function, arguments))

    def _submit(self, task: Callable[..., Any], *arguments: Any) -> list[Any]:
        return [
            self.client.submit(
                task, future, *arguments, workers=holder, allow_other_workers=bool(holder), pure=False
            )
            for future, holder in zip(self.futures, self._holders, strict=True)
        ]


def _answer(held: Held, function: Callable[..., Any], arguments: tuple[Any, ...]) -> Any:
    # Arrays arrive read-only, for which each kernel would be compiled anew.
    return function(held.content, *(argument.copy() for argument in arguments))


def _derived(held: Held, function: Callable[..., Any], arguments: tuple[Any, ...]) -> Held:
    return Held(_answer(held, function, arguments))
