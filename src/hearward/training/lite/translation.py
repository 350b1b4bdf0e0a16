"""From a traced ONNX graph to LiteRT's, for a fixed number of steps and any array."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import onnx
import onnxruntime

from hearward.methods.model import NEXT
from hearward.training.lite.nodes import write_node
from hearward.training.lite.operations import Operations
from hearward.training.lite.writer import FREE, SharedWeights


def translate(
    model: onnx.ModelProto, examples: Sequence[dict[str, np.ndarray]], weights: SharedWeights
) -> dict[str, np.ndarray]:
    """`examples` are the inputs for two arrays: a length that differs between them is left free.

    The result takes the first input and the state, and gives a row of all outputs for each step, and the
    next state. Each state is one flat array.
    """
    runs = _every_value(model, examples)
    shapes = {
        name: tuple(a if a == b else FREE for a, b in zip(each.shape, runs[1][name].shape, strict=True))
        for name, each in runs[0].items()
    }
    writer, (audio, *given) = Operations(weights), examples[0]
    outputs = [each.name for each in model.graph.output if not each.name.startswith(NEXT)]
    kept = [name for name in given if NEXT + name in shapes]
    values: dict[str, Any] = {audio: writer.running.given(audio, shapes[audio])}
    values |= {name: writer.settling.given(name, shapes[name]) for name in given if name not in kept}
    sizes = [runs[0][name].size for name in kept]
    state = writer.running.given("state", [sum(sizes)])
    for name, end, size in zip(kept, np.cumsum(sizes), sizes, strict=True):
        values[name] = writer.reshaped(writer.part(state, 0, end - size, size), shapes[name])

    for node in model.graph.node:
        # The rest are constants, or sums on shapes.
        if node.op_type != "Shape" and 0 not in shapes[node.output[0]] and values.keys() & set(node.input):
            inputs = [values.get(name, runs[0].get(name)) for name in node.input]
            attributes = {each.name: onnx.helper.get_attribute_value(each) for each in node.attribute}
            results = write_node(
                writer, node.op_type, inputs, [shapes[each] for each in node.output], attributes
            )
            values.update(zip(node.output, results, strict=True))

    flat = [writer.reshaped(values[NEXT + name], [size]) for name, size in zip(kept, sizes, strict=True)]
    ends = writer.joined([values[name] for name in outputs], 1), writer.joined(flat, 0)
    writer.running.graph.outputs = [each.number for each in ends]
    return writer.packed()


def least_graph() -> np.ndarray:
    writer = Operations()
    writer.running.graph.outputs = [writer.unary("Relu", writer.running.given("anything", [1])).number]
    return writer.running.packed()


def _every_value(
    model: onnx.ModelProto, examples: Sequence[dict[str, np.ndarray]]
) -> list[dict[str, np.ndarray]]:
    opened, names = onnx.ModelProto(), [name for node in model.graph.node for name in node.output]
    opened.CopyFrom(model)
    del opened.graph.output[:]
    opened.graph.output.extend(onnx.ValueInfoProto(name=name) for name in names)
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(opened.SerializeToString(), options)
    weights = {each.name: onnx.numpy_helper.to_array(each) for each in model.graph.initializer}
    return [weights | each | dict(zip(names, session.run(names, each), strict=True)) for each in examples]
