"""Lean's runtime and Lemmata's Lean code, loaded into this Python process."""

import ctypes
from typing import Any

from lemmata.sandbox.channel import Start

_POINTER = ctypes.c_void_p
_STRING_HEADER = 32


def _bind(function: Any, argument: type) -> Any:
    function.restype, function.argtypes = _POINTER, [argument]
    return function


class Lean:
    def __init__(self, start: Start) -> None:
        """Loads the shared libraries. It runs none of Lean yet, and starts no thread."""
        self._runtime = ctypes.CDLL(start.lean_library, ctypes.RTLD_GLOBAL)
        self._ours = ctypes.CDLL(start.shared_library)
        self._make_string = _bind(self._runtime.lean_mk_string, ctypes.c_char_p)
        self._start, self._is_initialised = start, False

    def initialise(self) -> None:
        if self._is_initialised:
            return
        self._is_initialised = True
        self._runtime.lean_initialize()
        self._ours.initialize_lemmata__judge_Lemmata(ctypes.c_uint8(1))
        self._runtime.lean_io_mark_end_initialization()
        if self._start.quick_numerals:
            self.call("quicken_numerals", b"{}")
        if self._start.quick_headers:
            self.call("quicken_headers", b"{}")

    def call(self, operation: str, arguments: bytes) -> bytes:
        reply = _bind(self._ours[f"lemmata_{operation}"], _POINTER)(self._make_string(arguments))
        return ctypes.string_at(reply + _STRING_HEADER)

    def start_threads(self, stack_kb: int) -> None:
        if stack_kb:
            self._runtime.lean_internal_set_thread_stack_size(ctypes.c_size_t(stack_kb * 1024))
        self._runtime.lean_init_task_manager()

    def stop_threads(self) -> None:
        """Stops Lean's threads. They do not survive a fork, so none may be at work during one."""
        self._runtime.lean_finalize_task_manager()

    def move_to_file(self, file: int, address: int, size: int, offset: int) -> bool:
        move = self._ours.lemmata_move_to_file
        move.restype, move.argtypes = ctypes.c_bool, [ctypes.c_uint32, *[ctypes.c_size_t] * 3]
        return bool(move(file, address, size, offset))

    def return_free_memory(self) -> None:
        """Gives free memory back to the system.

        The official Lean allocates with mimalloc, and conda-forge's with the C library.
        """
        for name, argument in (("mi_collect", 1), ("malloc_trim", 0)):
            if hasattr(self._runtime, name):
                self._runtime[name](argument)
