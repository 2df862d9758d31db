"""Train polyp segmentation networks and compare them, with and without flips and voting."""

from pathlib import Path
from typing import Annotated

import typer

import gi_features as gi
from gi_features.cli import options as opt
from gi_features.cli import running, segment
from gi_features.deep.device import resolve_device
from gi_features.segment.designs import DESIGNS

CPU_NETWORKS, CPU_MINUTES = "light,unet,unet++,resunet++", 20


def main(
    data: Annotated[
        Path | None, typer.Option("--data", metavar="DATA", help=segment.DATA_HELP)
    ] = None,
    test_data: opt.TestData = None,
    download: opt.Download = False,
    networks: Annotated[
        str | None, typer.Option(metavar="LIST", help=f"All on a GPU, or else {CPU_NETWORKS}.")
    ] = None,
    out: opt.RunFolder = None,
    size: segment.Size = None,
    epochs: segment.Epochs = None,
    minutes: segment.Minutes = None,
    color: segment.Color = "rgb",
    remove_reflections: segment.Reflections = False,
    keep_copies: opt.KeepCopies = False,
    seed: opt.Seed = 0,
    jobs: opt.Jobs = -1,
    device: opt.Device = "auto",
) -> None:
    """Compare networks on one split. The same --out resumes an interrupted run.

    On a CPU each network gets 20 minutes, unless --epochs or --minutes is given.
    """
    from gi_features.io.download import download_dataset
    from gi_features.segment.comparison import compare_networks

    if (data is not None) == download:
        raise typer.BadParameter("give either --data, or --download for Kvasir-SEG")
    on_cpu = resolve_device(device) == "cpu"
    names = (networks or (CPU_NETWORKS if on_cpu else ",".join(DESIGNS))).split(",")
    if on_cpu and not (epochs or minutes):
        minutes = CPU_MINUTES
    out = out or running.new_run_folder("polyp-segmentation")
    models = [
        gi.PolypSegmenter(
            name,
            size=size,
            epochs=epochs,
            seconds=minutes and 60 * minutes,
            color=color,
            remove_reflections=remove_reflections,
            checkpoints=out / "checkpoints",
            device=device,
            n_jobs=jobs,
            random_state=seed,
        )
        for name in dict.fromkeys(map(str.strip, names))
    ]
    for model in models:
        segment.check_settings(model)
    metrics = compare_networks(
        models,
        gi.load_masks(data or download_dataset("kvasir-seg", "data")),
        out,
        running.start_work(),
        test_data=gi.load_masks(test_data) if test_data else None,
        keep_copies=keep_copies,
        seed=seed,
        n_jobs=jobs,
    )
    for row in metrics["results"]:
        print(f"  {row['variant']:<44}Dice {row['dice']:.3f}  IoU {row['iou']:.3f}")
    print(f"Report: {out / 'report.html'}")
    running.finish(metrics["notes"], metrics["failures"])


if __name__ == "__main__":
    running.run_pipeline(main)
