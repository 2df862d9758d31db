"""MobileNetV2 and the `lire-cnn` recipe on one CPU thread; nothing without the deep extra."""

from collections.abc import Iterator

import numpy as np

import gi_features as gi
from benchmarks.harness import Bench, Row
from gi_features.deep.device import has_extra


def run(bench: Bench) -> Iterator[Row]:
    """Compare with timm in eager torch, and with the cost of decoding."""
    if not has_extra():
        return
    import torch

    from benchmarks.deep_peer import lire_cnn_model, timm_inputs, timm_mobilenet

    peer, ours = timm_mobilenet(), gi.make_descriptor("mobilenet_v2", device="cpu")
    frames = [gi.WorkingSize(224)(frame) for frame in bench.frames]
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        with torch.inference_mode():
            inputs = {id(frame): timm_inputs(peer, [frame.rgb]) for frame in frames}
            worst = max(np.abs(ours(f) - peer(inputs[id(f)]).numpy()).max() for f in frames)
            row = bench.against_peer(
                "mobilenet_v2, one frame",
                ours,
                lambda frame: peer(inputs[id(frame)]),
                frames,
                peer_name="eager torch",
                at_least=4,
                correct=worst <= 1e-4,
            )
    finally:
        torch.set_num_threads(threads)
    yield Row("mobilenet_v2, largest difference from timm", float(worst), "", at_most=1e-4)
    yield row
    model, learnt = lire_cnn_model(bench.scratch / "deep", "cpu")
    yield bench.against_decoding(
        "lire-cnn, JPEG file to label",
        lambda file: model.predict([file]),
        bench.files,
        at_most=7,
        correct=learnt,
    )
