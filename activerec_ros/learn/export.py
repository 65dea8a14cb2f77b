"""Turns a trained model into the three ONNX graphs of a bundle."""

import copy
import logging
import warnings

import numpy as np
import torch
from torch import nn

from activerec_ros.core.grid import ViewGrid
from activerec_ros.core.networks import GRAPHS
from activerec_ros.learn.model import Model


def export_graphs(model: Model, grid: ViewGrid, size: int) -> dict[str, bytes]:
    model = copy.deepcopy(model).cpu().eval()
    views = np.zeros(2, int)
    pictures = torch.zeros(len(views), size, size, 3, dtype=torch.uint8)
    state = torch.zeros(len(views), model.state_size)
    with torch.no_grad():
        features = model.encoder(pictures)
    examples = {
        "encoder": (pictures,),
        "fusion": (features, model.tensor(grid.motion(None, views)), state),
        "policy": (state, model.tensor(grid.legal[views])),
    }
    return {name: _export(name, getattr(model, name), inputs) for name, inputs in examples.items()}


def _export(name: str, module: nn.Module, inputs: tuple[torch.Tensor, ...]) -> bytes:
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # the exporter warns about its own internals
        program = torch.onnx.export(
            module,
            inputs,
            input_names=GRAPHS[name][0],
            output_names=GRAPHS[name][1],
            dynamic_shapes=[{0: torch.export.Dim.DYNAMIC}] * len(inputs),
            dynamo=True,
            verbose=False,
        )
    assert program is not None
    proto = program.model_proto
    for node in proto.graph.node:
        del node.metadata_props[:]  # stack traces, with the paths of the training machine
    return bytes(proto.SerializeToString())
