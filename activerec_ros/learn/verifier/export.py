"""Writes the networks as two ONNX graphs, with weights of half the precision and size."""

from pathlib import Path

import numpy as np
import onnx
import torch
from torch import Tensor, nn
from torch.nn import functional

from activerec_ros.learn.verifier.alignment import align
from activerec_ros.learn.verifier.losses import Comparing, Finding
from activerec_ros.learn.verifier.networks import (
    CHANNELS,
    EDGES,
    LEVELS,
    comparator_input,
    light_change,
    round_the_part,
    steadiness,
    warp,
)
from activerec_ros.learn.verifier.rendering import SIZE

_DRAWING_SIDE, _DRAWING_SHARE = 12, 0.5
"""A descriptor is partly the segmenter's, and partly a coarse drawing of the edges."""
_STEADY_OFFSET, _CHANGED_OFFSET = -1.2, 0.3
"""Added to the logits, so that one threshold serves every light. In steady light a real difference
stands out, so wear can be forgiven. Under another light it is faint, and must still be doubted."""


class _Describe(nn.Module):
    def __init__(self, finding: Finding, comparing: Comparing) -> None:
        super().__init__()
        self.segmenter, self.tracer = finding.segmenter, comparing.tracer

    def forward(self, picture: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        pictures = picture.permute(2, 0, 1)[None].float()
        logits, learned = self.segmenter(functional.avg_pool2d(pictures, 2))
        mask = logits[:, :1].sigmoid()
        features, _ = self.tracer(pictures, mask)
        edges = functional.avg_pool2d(features[:, 1 : 1 + EDGES], 3, 1, 1)
        drawing = round_the_part(functional.avg_pool2d(edges, 3, 1, 1), mask, _DRAWING_SIDE)
        descriptor = torch.cat(
            [(1 - _DRAWING_SHARE) ** 0.5 * learned, _DRAWING_SHARE**0.5 * drawing], 1
        )
        blocked = (logits[0, 1] > 0).float().mean()
        return (LEVELS * features[0]).round().to(torch.int8), descriptor[0], blocked


class _Compare(nn.Module):
    def __init__(self, comparing: Comparing) -> None:
        super().__init__()
        self.comparator = comparing.comparator

    def forward(self, seen: Tensor, taught: Tensor) -> tuple[Tensor, Tensor]:
        seen, taught = (features[None].float() / LEVELS for features in (seen, taught))
        where = align(seen, taught)
        taught = warp(taught, where)
        inside = -functional.max_pool2d(-torch.minimum(seen[:, :1], taught[:, :1]), 3, 1, 1)
        change = light_change(seen[:, CHANNELS:], taught[:, CHANNELS:], inside)
        logits = self.comparator(*comparator_input(seen, taught, change))
        logits = logits + _CHANGED_OFFSET + (_STEADY_OFFSET - _CHANGED_OFFSET) * steadiness(change)
        return logits[0, 0], functional.avg_pool2d(where, 2)[0]


def export(finding: Finding, comparing: Comparing, folder: Path) -> None:
    picture, describe = torch.zeros(SIZE, SIZE, 3, dtype=torch.uint8), _Describe(finding, comparing)
    features = describe.eval()(picture)[0]
    graphs = {
        "describe": (describe, (picture,), ["features", "descriptor", "blocked"]),
        "compare": (
            _Compare(comparing),
            (features, features.clone()),
            ["logits", "flow"],
        ),
    }
    for name, (module, inputs, outputs) in graphs.items():
        program = torch.onnx.export(
            module.eval(),
            inputs,
            output_names=outputs,
            dynamo=True,
            verbose=False,
            opset_version=18,
        )
        assert program is not None
        onnx.save(_compact(program.model_proto), folder / f"{name}.onnx")


def _compact(model: onnx.ModelProto) -> onnx.ModelProto:
    graph = model.graph
    for item in (*graph.node, *graph.value_info, *graph.input, *graph.output, graph):
        del item.metadata_props[:]  # stack traces, with the paths of the training machine
    convolved = {node.input[1] for node in graph.node if node.op_type == "Conv"}
    for weights in graph.initializer:
        if (name := weights.name) in convolved:
            half = onnx.numpy_helper.to_array(weights).astype(np.float16)
            weights.CopyFrom(onnx.numpy_helper.from_array(half, f"{name}.half"))
            cast = onnx.helper.make_node("Cast", [weights.name], [name], to=onnx.TensorProto.FLOAT)
            graph.node.insert(0, cast)
    return model
