"""Writes LiteRT's flatbuffers. Operations go to one of two graphs, by whether the audio reaches them."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import flatbuffers
import numpy as np
from ai_edge_litert import schema_py_generated as schema

from hearward.methods.lite import ALIGNMENT, WEIGHTS_AT

FREE = -1
"""A length that depends on the array. LiteRT works it out when the graph is loaded."""
Lengths = Sequence[int]
TYPES = {"float32": schema.TensorType.FLOAT32, "float16": schema.TensorType.FLOAT16}
# Where a `Buffer` keeps its offset and size, and a `Tensor` its shape, in their tables of fields.
OFFSET_FIELD, SIZE_FIELD, SHAPE_FIELD = 6, 8, 4


class Value(NamedTuple):
    graph: "LiteGraph"
    number: int
    shape: tuple[int, ...]


Operand = Value | np.ndarray


class SharedWeights:
    """The large constants of several graphs, each stored once. Loading puts them behind each graph."""

    def __init__(self) -> None:
        self.data = bytearray()
        self._starts: dict[bytes, int] = {}

    def buffer(self, values: bytes) -> Any:
        if values not in self._starts:
            self._starts[values] = WEIGHTS_AT + len(self.data)
            self.data += values + bytes(-len(values) % ALIGNMENT)
        return schema.BufferT(None, self._starts[values], len(values))


class LiteGraph:
    def __init__(self, weights: SharedWeights | None = None) -> None:
        self._weights = weights
        self.graph: Any = schema.SubGraphT(tensors=[], inputs=[], outputs=[], operators=[])
        self._model: Any = schema.ModelT(3, [], [self.graph], buffers=[schema.BufferT()])
        self._codes: list[int] = []
        self._constants: dict[tuple[Any, ...], Value] = {}

    def tensor(self, shape: Lengths, kind: str = "float32", buffer: Any = None, name: str = "") -> Value:
        tensor = schema.TensorT(list(map(abs, shape)), TYPES.get(kind, schema.TensorType.INT32), name=name)
        tensor.shapeSignature = list(shape) if FREE in shape else None
        if buffer:
            tensor.buffer = len(self._model.buffers)
            self._model.buffers.append(buffer)
        self.graph.tensors.append(tensor)
        return Value(self, len(self.graph.tensors) - 1, tuple(shape))

    def given(self, name: str, shape: Lengths) -> Value:
        self.graph.inputs.append((value := self.tensor(shape, name=name)).number)
        return value

    def constant(self, values: np.ndarray) -> Value:
        """Weights that lose nothing by it are stored in half precision."""
        key = values.shape, values.dtype.kind, values.tobytes()
        if key not in self._constants:
            stored = values.astype(np.int32 if values.dtype.kind == "i" else np.float32)
            is_large = stored.size > 256
            if is_half := is_large and np.abs(stored).max() < 1e4 and (np.half(stored) == stored).all():
                stored = stored.astype(np.half)
            if is_large and self._weights:
                data = self._weights.buffer(stored.tobytes())
            else:
                data = schema.BufferT(np.frombuffer(stored.tobytes(), np.uint8))
            value = self.tensor(stored.shape, stored.dtype.name, data)
            self._constants[key] = self.add("DEQUANTIZE", [value], stored.shape) if is_half else value
        return self._constants[key]

    def add(self, name: str, inputs: Sequence[Value | None], shape: Lengths, options: Any = None) -> Value:
        if (code := getattr(schema.BuiltinOperator, name)) not in self._codes:
            self._codes.append(code)
            self._model.operatorCodes.append(schema.OperatorCodeT(min(code, 127), builtinCode=code))
        result, numbers = self.tensor(shape), [each.number if each else -1 for each in inputs]
        kind = getattr(schema.BuiltinOptions, type(options).__name__[:-1]) if options else 0
        self.graph.operators.append(
            schema.OperatorT(self._codes.index(code), numbers, [result.number], kind, options)
        )
        return result

    def packed(self) -> np.ndarray:
        wanted, needed = set(self.graph.outputs), []
        for operator in reversed(self.graph.operators):
            if operator.outputs[0] in wanted:
                wanted.update(operator.inputs)
                needed.append(operator)
        self.graph.operators = needed[::-1]
        builder = flatbuffers.Builder()
        builder.Finish(self._model.Pack(builder), b"TFL3")
        return np.frombuffer(builder.Output(), np.uint8)


class GraphWriter:
    """What depends on the array alone is worked out once, by `settling`, and is constant in `running`."""

    def __init__(self, weights: SharedWeights | None = None) -> None:
        self.settling, self.running = LiteGraph(), LiteGraph(weights)
        self._blanks: dict[int, Value] = {}

    def is_settled(self, operand: Operand | None) -> bool:
        return not (isinstance(operand, Value) and operand.graph is self.running)

    def add(
        self, name: str, operands: Sequence[Operand | None], shape: Lengths, options: Any = None
    ) -> Value:
        graph = self.settling if all(map(self.is_settled, operands)) else self.running
        inputs = [None if each is None else self._within(graph, each) for each in operands]
        return graph.add(name, inputs, shape, options)

    def _within(self, graph: LiteGraph, operand: Operand) -> Value:
        if not isinstance(operand, Value):
            return graph.constant(operand)
        if operand.graph is not graph and operand.number not in self._blanks:
            self.settling.graph.outputs.append(operand.number)
            self._blanks[operand.number] = graph.tensor(operand.shape, buffer=schema.BufferT(None, 1, 1))
        return operand if operand.graph is graph else self._blanks[operand.number]

    def packed(self) -> dict[str, np.ndarray]:
        """Both graphs and, for each output of the first, where the second is to be told of it."""
        model = schema.Model.GetRootAs(running := self.running.packed())
        assert len(running) <= WEIGHTS_AT, "the weights would overwrite the graph"
        places = []
        for blank in self._blanks.values():
            tensor = model.Subgraphs(0).Tensors(blank.number)
            shape, buffer = tensor._tab, model.Buffers(tensor.Buffer())._tab
            fields = [buffer.Pos + buffer.Offset(field) for field in (OFFSET_FIELD, SIZE_FIELD)]
            places.append([*fields, shape.Vector(shape.Offset(SHAPE_FIELD))])
        return {"settling": self.settling.packed(), "running": running, "places": np.array(places)}
