"""Writes a torch network as a model folder."""

import io
import warnings
from pathlib import Path

import onnx
import torch

from hearward.methods.model import DESCRIPTION_FILE, GRAPH_FILE, NEXT, Description
from hearward.storage import atomic


def export_model(
    folder: Path,
    description: Description,
    network: torch.nn.Module,
    inputs: dict[str, torch.Tensor],
    state: dict[str, torch.Tensor],
    outputs: list[str],
    free_axes: dict[str, dict[int, str]],
) -> None:
    """Trace `network(*inputs, *state)`, which returns `(*outputs, *next state)`, in evaluation mode.

    `free_axes` names the input axes whose length may change. The state's shapes are fixed.
    """
    graph = io.BytesIO()
    was_training = network.training
    with warnings.catch_warnings(), torch.no_grad():
        # The tracing exporter warns of every constant it freezes. The newer one unrolls an LSTM over time.
        warnings.simplefilter("ignore")
        torch.onnx.export(
            network.eval(),
            (*inputs.values(), *state.values()),
            graph,  # type: ignore[arg-type]
            input_names=[*inputs, *state],
            output_names=outputs + [NEXT + name for name in state],
            dynamic_axes=free_axes,
            opset_version=17,
            dynamo=False,
        )
    network.train(was_training)
    onnx.checker.check_model(graph.getvalue())
    with atomic(folder / GRAPH_FILE) as graph_path, atomic(folder / DESCRIPTION_FILE) as description_path:
        graph_path.write_bytes(graph.getvalue())
        description_path.write_text(description.to_json(), encoding="utf-8")
