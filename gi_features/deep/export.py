"""A torch network as an ONNX graph."""

import copy
import io
import warnings
from typing import Any

import numpy as np
import torch
from torch import nn

from gi_features.deep.runtime import INPUT, OUTPUT, OnnxNetwork
from gi_features.errors import InputError

_TOLERANCE = 1e-3


def export_onnx(network: nn.Module, example: Any, free_axes: tuple[int, ...] = (0,)) -> bytes:
    """Export a network of one input and one output, and check that the graph answers as it does.

    Parameters
    ----------
    network : nn.Module
        Left as it is, on its device.
    example : array or tensor
        A batch of inputs, of the type that the graph is to take.
    free_axes : tuple of int
        The input's axes whose length may differ from the example's.
    """
    network = copy.deepcopy(network).to("cpu", torch.float32).eval()
    inputs = torch.as_tensor(example).cpu()
    with torch.no_grad(), warnings.catch_warnings(action="ignore"):
        expected = network(inputs).numpy()
        # Tracing is several times faster than torch.export, and writes no source paths.
        torch.onnx.export(
            network,
            (inputs,),
            file := io.BytesIO(),
            input_names=[INPUT],
            output_names=[OUTPUT],
            dynamic_axes={INPUT: list(free_axes), OUTPUT: list(range(expected.ndim))},
            opset_version=17,
            dynamo=False,
        )
    graph = file.getvalue()
    difference = np.abs(OnnxNetwork(graph)(inputs.numpy()) - expected).max()
    if not difference <= _TOLERANCE * max(1.0, np.abs(expected).max()):
        raise InputError(f"the network's outputs change by {difference:.2g} when it is exported")
    return graph
