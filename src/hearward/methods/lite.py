"""Opens the LiteRT graphs that `training/lite/` writes."""

import os
from collections.abc import Mapping
from contextlib import ExitStack, suppress
from threading import Event, Lock

import numpy as np
from ai_edge_litert.interpreter import Interpreter, OpResolverType

PARTS = "settling", "running", "places"
"""Of each graph: see `training/lite/writer.py`."""
# XNNPACK reads constants in whole vectors, and so a little past their end.
ALIGNMENT = 64
# Graphs share their weights, and each expects them at this offset from its own start.
WEIGHTS_AT = 1 << 18
_GREETING_LOCK, _HAS_GREETED = Lock(), Event()


def open_graph(
    parts: Mapping[str, np.ndarray], steps: int, tables: dict[str, np.ndarray], shape: tuple[int, ...]
) -> Interpreter:
    """For spectra of this shape. What follows from the tables goes into the graph, as constants."""
    _spend_greeting(parts["greeting"])
    settling, running, places = (parts[f"{part}/{steps}"] for part in PARTS)
    graph = bytearray(running).ljust(WEIGHTS_AT, b"\0") + parts["weights"].tobytes() + bytes(ALIGNMENT)
    settled = _settle(settling, tables)
    for values, (offset_at, size_at, shape_at) in zip(settled, places.tolist(), strict=True):
        graph += bytes(-len(graph) % ALIGNMENT)
        graph[offset_at : offset_at + 8] = len(graph).to_bytes(8, "little")
        graph[size_at : size_at + 8] = values.nbytes.to_bytes(8, "little")
        graph[shape_at : shape_at + 4 * values.ndim] = np.array(values.shape, "<i4").tobytes()
        graph += values.tobytes() + bytes(ALIGNMENT)
    interpreter = Interpreter(model_content=bytes(graph), num_threads=1)
    interpreter.resize_tensor_input(0, shape, strict=True)
    interpreter.allocate_tensors()
    return interpreter


def _settle(graph: np.ndarray, tables: dict[str, np.ndarray]) -> list[np.ndarray]:
    plain = OpResolverType.BUILTIN_WITHOUT_DEFAULT_DELEGATES
    interpreter = Interpreter(model_content=graph.tobytes(), experimental_op_resolver_type=plain)
    given = {each["index"]: tables[each["name"]] for each in interpreter.get_input_details()}
    for index, table in given.items():
        interpreter.resize_tensor_input(index, table.shape, strict=True)
    interpreter.allocate_tensors()
    for index, table in given.items():
        interpreter.set_tensor(index, table)
    interpreter.invoke()
    return [interpreter.get_tensor(each["index"]) for each in interpreter.get_output_details()]


def _spend_greeting(least_graph: np.ndarray) -> None:
    """LiteRT announces a process's first graph on stderr, and has no setting against that.

    So the first is one that opens in a fraction of a millisecond, for which time stderr is shut.
    """
    with _GREETING_LOCK:
        if _HAS_GREETED.is_set():
            return
        _HAS_GREETED.set()
        interpreter = Interpreter(model_content=least_graph.tobytes(), num_threads=1)
        with suppress(OSError), ExitStack() as undo:  # A daemon may have no stderr.
            undo.callback(os.close, stderr := os.dup(2))
            undo.callback(os.dup2, stderr, 2)
            undo.callback(os.close, nowhere := os.open(os.devnull, os.O_WRONLY))
            os.dup2(nowhere, 2)
            interpreter.allocate_tensors()
