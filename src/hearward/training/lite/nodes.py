"""Each kind of ONNX node, as the `steered` network uses it, in LiteRT's operations."""

import math
from typing import Any

import numpy as np

from hearward.training.lite.operations import BINARY, REDUCTIONS, UNARY, Operations
from hearward.training.lite.writer import Lengths, Value

LSTM_GATES = "Sigmoid", "Sigmoid", "Sigmoid", "Tanh"


def write_node(
    lite: Operations, kind: str, inputs: list[Any], shapes: list[Lengths], attributes: dict[str, Any]
) -> list[Value]:
    """Its outputs, which have these `shapes`."""
    if kind == "LSTM":
        return list(map(lite.reshaped, _lstm(lite, *inputs), shapes))
    if kind == "Split":
        axis = attributes["axis"]
        ends = np.cumsum(lengths := [shape[axis] for shape in shapes])
        return [lite.part(inputs[0], axis, end - each, each) for end, each in zip(ends, lengths, strict=True)]
    return [_one_output(lite, kind, inputs, shapes[0], attributes)]


def _one_output(
    lite: Operations, kind: str, inputs: list[Any], shape: Lengths, given: dict[str, Any]
) -> Value:
    first, *rest = inputs
    match kind:
        case _ if kind in UNARY:
            return lite.unary(kind, first)
        case _ if kind in BINARY:
            return lite.binary(kind, *inputs)
        case _ if kind in REDUCTIONS:
            return lite.reduced(kind, first, rest[0] if rest else given["axes"], shape)
        case "Reshape" | "Squeeze" | "Unsqueeze":
            return lite.reshaped(first, shape)
        case "Transpose":
            return lite.transposed(first, given["perm"])
        case "Concat":
            return lite.joined(inputs, given["axis"] % len(shape))
        case "Slice" if len(rest) < 4 or rest[3] == 1:
            (start,), _, (axis,) = rest[:3]
            return lite.part(first, axis, start, shape[axis])
        case "Gather" if not rest[0].ndim:
            return lite.reshaped(lite.part(first, given["axis"], rest[0], 1), shape)
        case "MatMul":
            return lite.product(first, rest[0], shape)
        case "Gemm" if given["alpha"] == given["beta"] == 1 and not given.get("transA"):
            right = lite.transposed(rest[0], [1, 0]) if given.get("transB") else rest[0]
            return lite.product(first, right, shape, rest[1])
        case "Einsum" if given["equation"] == b"...pms,...pns->...mns":
            # Many tiny matrix products would be slower.
            *outer, lines, columns = first.shape
            left = lite.reshaped(first, [*outer, lines, 1, columns])
            right = lite.reshaped(rest[0], [*outer, 1, lines, columns])
            return lite.reduced("ReduceSum", lite.binary("Mul", left, right), [-4], shape)
        case "Clip":
            return lite.binary("Min", lite.binary("Max", first, rest[0]), rest[1])
        case "Softmax" if given["axis"] == -1:
            return lite.softmax(first)
        case "Softplus":
            # As max(x, 0) + log(1 + exp(-|x|)), which cannot overflow.
            over, under = (lite.binary(side, first, np.zeros(1)) for side in ("Max", "Min"))
            small = lite.unary("Exp", lite.binary("Sub", under, over))
            return lite.binary("Add", over, lite.unary("Log", lite.binary("Add", small, np.ones(1))))
        case "MaxPool" if given["strides"] == [1] and not any(given["pads"]):
            return lite.running_highest(first, given["kernel_shape"][0], shape)
        case "CumSum" if rest[0] == 0:
            steps = lite.reshaped(first, (shape[0], math.prod(shape[1:])))
            sums = lite.product(np.tri(shape[0]), steps, steps.shape) if shape[0] > 1 else steps
            return lite.reshaped(sums, shape)
    raise NotImplementedError(f"This use of ONNX's {kind} has no translation")


def _lstm(
    lite: Operations, values: Value, inward: Any, back: Any, biases: Any, _: None, output: Value, cell: Value
) -> list[Value]:
    """Step by step. It gives all the outputs, the last one, and the last cell."""
    width, outputs = output.shape[-1], []
    weight, bias = np.dstack([inward, back])[0].T, biases.reshape(2, -1).sum(0)
    for step in range(values.shape[0]):
        both = lite.joined([lite.part(values, 0, step, 1), output], 2)
        gates = lite.product(both, weight, (*cell.shape[:2], 4 * width), bias)
        admit, show, keep, fresh = (
            lite.unary(activation, lite.part(gates, 2, gate * width, width))
            for gate, activation in enumerate(LSTM_GATES)
        )
        cell = lite.binary("Add", lite.binary("Mul", keep, cell), lite.binary("Mul", admit, fresh))
        outputs.append(output := lite.binary("Mul", show, lite.unary("Tanh", cell)))
    return [lite.joined(outputs, 0), output, cell]
