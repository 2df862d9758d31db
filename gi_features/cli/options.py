"""The options that commands and pipelines share. Nothing heavy is imported until they are used."""

import ast
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from gi_features.deep.device import resolve_device
from gi_features.errors import InputError

if TYPE_CHECKING:
    from gi_features.model.options import Options

_DATA_HELP = "A folder of class folders, a label table (path,label[,group]) or a feature table."


def _option(*names: str, metavar: str, help: str, **more: Any) -> Any:
    return typer.Option(*names, metavar=metavar, help=help, **more)


def _flag(name: str, help: str) -> Any:
    return typer.Option(name, help=help)


def _check_jobs(jobs: int) -> int:
    if jobs == 0:
        raise typer.BadParameter("give 1 or more, or -1 for every core")
    return jobs


def _join_cluster(context: typer.Context, address: str | None) -> None:
    """Send joblib's work to a cluster until the command ends."""
    if address is not None:
        from gi_features.extraction.cluster import use_cluster

        context.with_resource(use_cluster(address))


def _check_device(device: str) -> str:
    try:
        if device != "auto":
            resolve_device(device)
    except InputError as error:
        raise typer.BadParameter(str(error)) from None
    return device


DataArgument = Annotated[Path, typer.Argument(metavar="DATA", help=_DATA_HELP)]
ModelArgument = Annotated[Path, typer.Argument(metavar="MODEL", help="A model file.")]
Inputs = Annotated[
    list[Path], typer.Argument(metavar="INPUT...", help="Images, folders or videos.")
]
OutFile = Annotated[
    Path, _option("--out", "-o", metavar="FILE", help="The file to write.", dir_okay=False)
]
OutFolder = Annotated[
    Path, _option("--out", "-o", metavar="DIR", help="The folder to write.", file_okay=False)
]
RunFolder = Annotated[
    Path | None,
    _option(
        "--out",
        "-o",
        metavar="DIR",
        help="The folder to write; a new one under runs/ by default.",
        file_okay=False,
    ),
]
Data = Annotated[Path | None, _option("--data", metavar="DATA", help=_DATA_HELP)]
RequiredData = Annotated[Path, _option("--data", metavar="DATA", help=_DATA_HELP)]
TestData = Annotated[
    Path | None, _option("--test-data", metavar="DATA", help="Separate data to score on.")
]
RecipeName = Annotated[
    str,
    _option(
        "--recipe",
        metavar="NAME",
        help="default, voting, treenet, lire-cnn, bagged-cnn or bagged-cnn-vote.",
    ),
]
Features = Annotated[
    str | None,
    _option(
        "--features",
        metavar="LIST",
        help="Descriptors instead of the recipe's, as 'jcd,lbp(radius=2)'.",
    ),
]
Select = Annotated[bool, _flag("--select", "Choose columns by genetic search.")]
MinFps = Annotated[
    float | None,
    _option(
        "--min-fps",
        metavar="N",
        min=0.001,
        help="Use the best descriptors that keep up with N frames a second on one thread.",
    ),
]
MinRecall = Annotated[
    str | None,
    _option(
        "--min-recall",
        metavar="CLASS=SHARE",
        help="Tune thresholds to find this share of a class, as polyps=0.95.",
    ),
]
Seed = Annotated[
    int, _option("--seed", metavar="N", min=0, max=2**31 - 1, help="Seeds splits and learners.")
]
Cache = Annotated[
    Path | None,
    _option(
        "--cache",
        metavar="DIR",
        help="The feature cache; by default in the user's cache folder.",
        file_okay=False,
    ),
]
NoCache = Annotated[bool, _flag("--no-cache", "Keep no features after this run.")]
Jobs = Annotated[
    int,
    _option(
        "--jobs", "-j", metavar="N", help="Cores to use; -1 is all of them.", callback=_check_jobs
    ),
]
Scheduler = Annotated[
    str | None,
    _option(
        "--scheduler", metavar="ADDRESS", help="Work on this Dask cluster.", callback=_join_cluster
    ),
]
Device = Annotated[
    str,
    _option(
        "--device",
        metavar="NAME",
        help="Where networks run: auto, cpu, cuda or cuda:N.",
        callback=_check_device,
    ),
]
FineTune = Annotated[
    bool | None,
    _flag(
        "--fine-tune/--no-fine-tune", "Train the network too; lire-cnn does by default on a GPU."
    ),
]
Backbone = Annotated[
    str | None,
    _option("--backbone", metavar="NAME", help="A timm network instead of the recipe's."),
]
Weights = Annotated[
    Path | None,
    _option("--weights", metavar="FILE", help="The network's weights, instead of the hub's."),
]
Epochs = Annotated[
    int | None, _option("--epochs", metavar="N", min=1, help="Epochs of fine-tuning.")
]
Every = Annotated[int, _option("--every", metavar="N", min=1, help="Use one video frame in N.")]
Overwrite = Annotated[bool, _flag("--overwrite", "Replace an earlier model.")]
KeepCopies = Annotated[
    bool, _flag("--keep-copies", "Train on copies of test images too, to follow a published split.")
]
Folds = Annotated[
    int | None, _option("--folds", metavar="K", min=2, help="Cross-validate with K grouped folds.")
]
Download = Annotated[bool, _flag("--download", "Fetch the official archive into data/ and use it.")]


def cache_folder(cache: Path | None, no_cache: bool = False) -> Path | None:
    """Return the chosen cache folder, or the user's default one."""
    from platformdirs import user_cache_path

    if no_cache and cache:
        raise typer.BadParameter("give --cache or --no-cache, not both")
    return None if no_cache else cache or user_cache_path("gi_features") / "features"


def training_options(
    recipe: str = "default",
    features: str | None = None,
    *,
    data: Path | None = None,
    min_recall: str | None = None,
    cache: Path | None = None,
    no_cache: bool = False,
    **others: Any,
) -> Options:
    """Check what was typed, and gather it. A feature table's columns may have any names."""
    from gi_features.model.options import Options
    from gi_features.model.recipes import get_recipe

    for_table = data is not None and data.suffix.lower() == ".parquet"
    try:
        get_recipe(recipe)
        chosen = None if features is None else _parse_features(features, not for_table)
    except InputError as error:
        raise typer.BadParameter(str(error)) from None
    floor = None if min_recall is None else _parse_recall(min_recall)
    return Options(recipe, chosen, min_recall=floor, cache=cache_folder(cache, no_cache), **others)


def _parse_features(text: str, must_exist: bool) -> list[Any]:
    """Read ``jcd,lbp(radius=[1, 2])`` as names and configured descriptors; nothing is executed."""
    from gi_features.extraction.registry import make_descriptor

    def parse(item: ast.expr) -> Any:
        match item:
            case ast.Name() | ast.Attribute(ast.Name()):
                name = ast.unparse(item)
                return make_descriptor(name.lower()) if must_exist else name
            case ast.Call(ast.Name() | ast.Attribute(ast.Name()) as called, [], keywords):
                settings = {str(k.arg): value(k.value) for k in keywords}
                return make_descriptor(ast.unparse(called).lower(), **settings)
        raise SyntaxError

    def value(node: ast.expr) -> Any:
        return node.id if isinstance(node, ast.Name) else ast.literal_eval(node)

    try:
        items = ast.parse(text.strip(" ,") + ",", mode="eval").body
        return [parse(item) for item in items.elts]  # type: ignore[attr-defined]
    except InputError:
        raise
    except SyntaxError, ValueError, AttributeError:
        raise InputError(
            f"--features takes a list such as 'jcd,lbp(radius=2)', not {text!r}"
        ) from None


def _parse_recall(text: str) -> tuple[str, float]:
    label, _, share = text.rpartition("=")
    try:
        if label and 0 < float(share) <= 1:
            return label, float(share)
    except ValueError:
        pass
    raise typer.BadParameter(
        f"--min-recall takes a class and a share, as polyps=0.95, not {text!r}"
    )
