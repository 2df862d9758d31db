"""Run an exported network on the CPU, without torch."""

import numpy as np
import onnxruntime

INPUT, OUTPUT = "input", "output"


class OnnxNetwork:
    """A graph from ``export_onnx``. Any number of threads may call it; each uses ``threads``."""

    def __init__(self, graph: bytes, threads: int = 1) -> None:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads, options.inter_op_num_threads = threads, 1
        options.log_severity_level = 4  # errors are raised, so they need no printing
        options.add_session_config_entry("session.load_model_format", "ONNX")
        self._session = onnxruntime.InferenceSession(
            graph,
            options,
            ["CPUExecutionProvider"],
            enable_fallback=False,
            read_config_from_model=0,
        )

    def __call__(self, inputs: np.ndarray) -> np.ndarray:
        """Give the outputs for a batch."""
        return self._session.run([OUTPUT], {INPUT: np.ascontiguousarray(inputs)})[0]
