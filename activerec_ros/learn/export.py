"""Turns a trained model into the three ONNX graphs of a bundle."""

import copy
import gc
import logging
import warnings

import numpy as np
import torch
from torch import nn

from activerec_ros.core.graphs import GRAPHS, Graph
from activerec_ros.data.store import ViewStore
from activerec_ros.learn.model import Model


def export_graphs(model: Model, store: ViewStore) -> dict[str, bytes]:
    model = copy.deepcopy(model).cpu().eval()
    grid, views = store.grid, np.array([0, store.grid.views - 1])
    pictures = model.tensor(store.pictures(0, views))
    state = torch.zeros(len(views), model.state_size)
    with torch.no_grad():
        features = model.encoder(pictures)
    examples = {
        "encoder": (pictures,),
        "fusion": (features, model.tensor(grid.motion(None, views)), state),
        "policy": (state, model.tensor(grid.legal[views])),
    }
    gc.freeze()  # collecting among torch's million objects would take a third of the time
    try:
        return {name: _export(name, getattr(model, name), x) for name, x in examples.items()}
    finally:
        gc.unfreeze()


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
    graph = bytes(proto.SerializeToString())
    _require_same_results(name, module, graph, inputs)
    return graph


def _require_same_results(
    name: str, module: nn.Module, graph: bytes, inputs: tuple[torch.Tensor, ...]
) -> None:
    """The exporter simplifies, and has been seen to drop a small constant before a division."""
    with torch.no_grad():
        expected = module(*inputs)
    actual = Graph(name, graph, threads=1).run(*(tensor.numpy() for tensor in inputs))
    for ours, theirs in zip(expected if len(actual) > 1 else [expected], actual, strict=True):
        # Rounding may break a tie between two classes differently, which changes a few values.
        if not np.isfinite(theirs).all() or np.isclose(ours, theirs, 0.05, 0.05).mean() < 0.8:
            raise RuntimeError(f"the exported {name} does not match the trained one")
