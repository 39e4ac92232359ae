"""Loading the agents' large libraries into a server that is already answering."""

import asyncio
import gc
import importlib
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from types import ModuleType
from typing import cast

M_ARENA_MAX = -8

_one_at_a_time = threading.Lock()


async def load(module: str) -> ModuleType:
    def work() -> ModuleType:
        with loading():
            return importlib.import_module(module)

    return await asyncio.to_thread(work)


@contextmanager
def loading() -> Iterator[None]:
    """For a worker thread. What is imported stays for good, so the collector need never walk it.

    Otherwise it would, again and again during the import, and then for 0.1 s in some later turn.
    """
    with _one_at_a_time:
        known, was_collecting = len(sys.modules), gc.isenabled()
        _glibc("mallopt", M_ARENA_MAX, 1)  # Or each thread keeps the most that it ever needed.
        gc.disable()
        # The HTTP library imports trio wherever it is installed, and the agents use asyncio.
        sys.modules.setdefault("trio", cast(ModuleType, None))
        try:
            yield
        finally:
            if sys.modules["trio"] is None:
                del sys.modules["trio"]
            if len(sys.modules) > known:
                gc.freeze()
                _glibc("malloc_trim", 0)
            if was_collecting:
                gc.enable()


def _glibc(function: str, *arguments: int) -> None:
    with suppress(ImportError, AttributeError, OSError):  # Another system's allocator.
        import ctypes

        getattr(ctypes.CDLL(None), function)(*arguments)
