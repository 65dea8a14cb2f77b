"""Runs one ONNX graph."""

import os

import numpy as np

from activerec_ros.core.errors import InputError

GRAPHS = {
    "encoder": (["image"], ["feature"]),
    "fusion": (["feature", "move", "state"], ["belief", "novelty", "next_state"]),
    "policy": (["state", "legal"], ["scores"]),
    "describe": (["picture"], ["features", "descriptor", "blocked"]),
    "compare": (["seen", "taught"], ["logits", "flow"]),
}
"""The names of each graph's inputs and outputs."""


class Graph:
    def __init__(self, name: str, content: bytes, threads: int) -> None:
        os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # read once, on import
        import onnxruntime

        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = threads
        # Idle threads that spin take the cores from the other graphs and nodes.
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")
        # A graph could name any file as its weights. Below this path there are none.
        options.add_session_config_entry(
            "session.model_external_initializers_file_folder_path", os.devnull
        )
        options.log_severity_level = 4  # errors are raised as well
        self._name, (self._inputs, self._outputs) = name, GRAPHS[name]
        try:
            self._session = onnxruntime.InferenceSession(content, options, ["CPUExecutionProvider"])
        except Exception as error:  # its errors have no base of their own
            raise self._refusal(error) from None

    def run(self, *inputs: np.ndarray) -> list[np.ndarray]:
        try:
            return self._session.run(self._outputs, dict(zip(self._inputs, inputs, strict=True)))
        except Exception as error:
            raise self._refusal(error) from None

    def _refusal(self, error: Exception) -> InputError:
        return InputError(
            f"the bundle's {self._name}.onnx does not run ({' '.join(str(error).split())}): "
            "upgrade onnxruntime, or train it again"
        )
