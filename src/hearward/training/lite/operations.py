"""The operations for which LiteRT has quick kernels. Even a reshape takes time to start, so few are kept."""

from collections.abc import Sequence
from itertools import dropwhile
from typing import Any

import numpy as np
from ai_edge_litert import schema_py_generated as schema

from hearward.training.lite.writer import FREE, GraphWriter, Lengths, SharedWeights, Value

# By their names in ONNX.
UNARY = {name: name.upper() for name in ("Exp", "Log", "Relu", "Sqrt", "Tanh")} | {"Sigmoid": "LOGISTIC"}
BINARY = {"Add": "ADD", "Sub": "SUB", "Mul": "MUL", "Div": "DIV", "Max": "MAXIMUM", "Min": "MINIMUM"}
REDUCTIONS = {"ReduceSum": "SUM", "ReduceMean": "MEAN", "ReduceMax": "REDUCE_MAX"}


class Operations(GraphWriter):
    """Each takes values of the graphs, or NumPy's arrays as constants."""

    def __init__(self, weights: SharedWeights | None = None) -> None:
        super().__init__(weights)
        self._origins: dict[Value, Value] = {}

    def _origin(self, values: Any) -> Any:
        """The same values before any reshape."""
        return self._origins.get(values, values) if isinstance(values, Value) else values

    def reshaped(self, values: Any, shape: Lengths) -> Any:
        origin = self._origin(values)
        for same in values, origin:
            if tuple(shape) == same.shape:
                return same
        assert shape.count(FREE) < 2, "only one length can be worked out"
        self._origins[result := self.add("RESHAPE", [origin, np.array(shape, int)], shape)] = origin
        return result

    def unary(self, name: str, values: Any) -> Value:
        origin = self._origin(values)
        return self.reshaped(self.add(UNARY[name], [origin], origin.shape), values.shape)

    def binary(self, name: str, *pair: Any) -> Value:
        # Leading axes of 1 make no difference to broadcasting, and one step's shapes often differ by no more.
        plain = [self._origin(x) if _core(self._origin(x).shape) == _core(x.shape) else x for x in pair]
        options = getattr(schema, f"{name}OptionsT", schema.MaximumMinimumOptionsT)()
        return self.reshaped(self.add(BINARY[name], plain, _broadcast(plain), options), _broadcast(pair))

    def reduced(self, name: str, values: Any, axes: Sequence[int], shape: Lengths) -> Value:
        options = schema.ReducerOptionsT(keepDims=len(shape) == len(values.shape))
        return self.add(REDUCTIONS[name], [values, np.array(axes) % len(values.shape)], shape, options)

    def transposed(self, values: Any, order: Sequence[int]) -> Any:
        if not isinstance(values, Value):
            return values.transpose(order)
        shape = [values.shape[axis] for axis in order]
        moved = [axis for axis in order if values.shape[axis] != 1]
        if moved == sorted(moved):
            return self.reshaped(values, shape)
        return self.add("TRANSPOSE", [values, np.array(order)], shape)

    def joined(self, parts: Sequence[Any], axis: int) -> Any:
        if len(parts := [each for each in parts if 0 not in each.shape]) == 1:
            return parts[0]
        shape = list(parts[0].shape)
        shape[axis] = sum(each.shape[axis] for each in parts)
        return self.add("CONCATENATION", parts, shape, schema.ConcatenationOptionsT(axis))

    def part(self, values: Any, axis: int, start: int, length: int) -> Any:
        if length == values.shape[axis]:
            return values
        starts, shape = np.zeros(len(values.shape), int), list(values.shape)
        starts[axis], shape[axis] = start % shape[axis], length
        return self.add("SLICE", [values, starts, np.array(shape)], shape)

    def product(self, left: Any, right: Any, shape: Lengths, bias: Any = None) -> Value:
        if self.is_settled(right) and len(right.shape) == 2:
            fits = bias is not None and self.is_settled(bias) and bias.shape == right.shape[1:]
            own_bias, bias = (bias, None) if fits else (None, bias)
            rows = self._origin(left) if self._origin(left).shape[-1] == left.shape[-1] else left
            inputs = [rows, self.transposed(right, [1, 0]), own_bias]
            options = schema.FullyConnectedOptionsT(keepNumDims=True)
            result = self.add("FULLY_CONNECTED", inputs, (*rows.shape[:-1], shape[-1]), options)
        else:
            result = self.add("BATCH_MATMUL", [left, right], shape, schema.BatchMatMulOptionsT())
        result = self.reshaped(result, shape)
        return result if bias is None else self.binary("Add", result, bias)

    def softmax(self, values: Any) -> Value:
        return self.add("SOFTMAX", [values], values.shape, schema.SoftmaxOptionsT(beta=1.0))

    def running_highest(self, lines: Any, width: int, shape: Lengths) -> Value:
        options = schema.Pool2DOptionsT(schema.Padding.VALID, 1, 1, filterWidth=width, filterHeight=1)
        images = self.reshaped(lines, (*lines.shape, 1))
        return self.reshaped(self.add("MAX_POOL_2D", [images], (*shape, 1), options), shape)


def _core(shape: Lengths) -> list[int]:
    return list(dropwhile(lambda length: length == 1, shape))


def _broadcast(operands: Sequence[Any]) -> list[int]:
    """A free length goes through NumPy's rule as 0."""
    shapes = ([max(length, 0) for length in each.shape] for each in operands)
    return [length or FREE for length in np.broadcast_shapes(*shapes)]
