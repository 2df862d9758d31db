"""The manual's examples run, and its commands, links and API list match the product."""

import doctest
import importlib
import inspect
import re
import shlex
import shutil
import sys
from dataclasses import replace
from pathlib import Path
from types import ModuleType
from unittest import mock

import numpy as np
import pytest
import sklearn
import typer

import gi_features as gi
from gi_features.cli.main import app
from gi_features.deep.weights import MOBILENET_V2
from gi_features.extraction import registry
from gi_features.io.demo import draw_frame
from gi_features.segment.designs import DESIGNS
from tests.commands.conftest import succeed
from tests.quality import scenes
from tests.segment.conftest import write_folder

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)

FENCE = re.compile(r"^```(\w*)\n(.*?)^```$", re.M | re.S)
OURS = re.compile(r"gi-features |python -m (pipelines|benchmarks)\b")
# These need the internet, a server, a GPU, published files or minutes, so they are only parsed.
NOT_RUN = re.compile(
    r"--download|--scheduler|--folds|cuda|-cnn|--fine-tune|^gi-features view"
    r"|benchmarks|kvasir_v2$|ablation|hyperkvasir|color_spaces|polyp_segmentation"
)
CLASSES = {"normal": "drawn-plain", "polyps": "drawn-bump", "bleeding": "drawn-red-spots"}


def read(page):
    return page.read_text(encoding="utf-8")


def prose(page):
    return FENCE.sub("", read(page))


def commands(block):
    """Yield a shell block's calls of this product, without comments."""
    for line in block.replace("\\\n", " ").splitlines():
        for call in line.split("&&"):
            if OURS.match(call.strip()):
                yield shlex.split(call, comments=True)


def find_command(words):
    """Return the command that the words name, and its arguments."""
    if words[0] == "gi-features":
        command, arguments = typer.main.get_command(app), words[1:]
        while arguments and hasattr(command, "commands"):
            command, arguments = command.commands[arguments[0]], arguments[1:]
        return command, arguments
    module = words[2].replace("benchmarks", "benchmarks.__main__")
    script = typer.Typer()
    script.command()(importlib.import_module(module).main)
    return typer.main.get_command(script), words[3:]


def parse(words):
    command, arguments = find_command(words)
    for parameter in command.params:
        parameter.callback = None  # these join clusters and look for GPUs
    given = command.make_context("example", arguments).params
    if words[:3] == ["python", "-m", "benchmarks"]:
        for part in given["parts"] or ():
            assert (ROOT / "benchmarks" / f"bench_{part}.py").exists(), part


def run(words):
    if "-o" in words and (out := Path(words[words.index("-o") + 1])).is_file():
        out.unlink()  # the example writes a file that others read
    shorter = ["--steps", "2"] if words[1:3] == ["quality", "fit"] else []
    succeed(*words[1 if words[0] == "gi-features" else 2 :], *shorter)


@pytest.fixture(scope="module")
def stock(tmp_path_factory):
    """Small drawn files, under the names that the examples use."""
    folder, rng = tmp_path_factory.mktemp("stock"), np.random.default_rng(0)

    def draw(label="polyps"):
        return draw_frame(CLASSES[label], (160, 128), rng)

    for name, count in {"images": 8, "test-images": 3}.items():
        for label in CLASSES:
            for number in range(count):
                scenes.save(folder / name / label / f"{number}.jpg", draw(label))
    scenes.save(folder / "frame.jpg", draw())
    for number in (1, 2):
        scenes.save(folder / "frames" / f"{number}.png", scenes.frame(residue=0.2 * number))
    scenes.film(folder / "clip.mp4", [draw() for _ in range(10)])
    scenes.film(folder / "withdrawal.mp4", [scenes.frame(residue=0.1)] * 8, range(0, 480, 60))
    for name, region in {"mucosa": scenes.MUCOSA, "residue": scenes.RESIDUE}.items():
        scenes.save(folder / "patches" / name / "1.png", scenes.draw(np.full((48, 48), region)))
    write_folder(folder / "Kvasir-SEG", range(12), train=range(10), val=[10, 11])

    table, cache = folder / "features.parquet", tmp_path_factory.mktemp("user-cache")
    with mock.patch("platformdirs.user_cache_path", return_value=cache):
        succeed("extract", folder / "images", "-o", table, "--features", "jcd,lbp")
        succeed("train", table, "-o", folder / "model.gi")
        yield folder


@pytest.fixture
def workplace(stock, tmp_path, monkeypatch):
    """Enter a copy of the stock, with tiny segmenters, and undo what examples set globally."""
    monkeypatch.chdir(shutil.copytree(stock, tmp_path / "work"))
    monkeypatch.setattr(registry, "_registered", {})
    for name, design in DESIGNS.items():
        monkeypatch.setitem(DESIGNS, name, replace(design, encoder=MOBILENET_V2, size=64, epochs=1))
    with sklearn.config_context():
        yield


@each_page
def test_examples_run(page, workplace, tmp_path, monkeypatch):
    text = read(page)
    # A real module, since dataclasses and Numba look for the one that defined their input.
    source, example = tmp_path / f"{page.stem}.py", ModuleType("example")
    example.__file__ = str(source)
    monkeypatch.setitem(sys.modules, "example", example)
    for block in FENCE.finditer(text):
        language, code = block.groups()
        if language == "python":
            lines_before = "\n" * text.count("\n", 0, block.start(2))
            source.write_text(lines_before + code, encoding="utf-8")
            exec(compile(lines_before + code, source, "exec"), vars(example))
        else:
            for words in commands(code):
                parse(words)
                if not NOT_RUN.search(" ".join(words)):
                    run(words)


@pytest.fixture(scope="module")
def known_options():
    scripts = [f"pipelines.{file.stem}" for file in ROOT.glob("pipelines/[!_]*.py")]
    found = [find_command(["python", "-m", name])[0] for name in [*scripts, "benchmarks"]]
    found.append(typer.main.get_command(app))
    quality, fit = find_command(["gi-features", "quality", "fit", "patches", "-o", "own.gi"])
    found.append(quality.make_context("quality", fit).command)
    for command in found:
        found += getattr(command, "commands", {}).values()
    parameters = [parameter for command in found for parameter in command.params]
    return {"--help", *(name for one in parameters for name in one.opts + one.secondary_opts)}


@each_page
def test_commands_and_options_in_the_text_exist(page, known_options):
    for span in re.findall(r"`([^`]+)`", prose(page)):
        if span.startswith("--") or OURS.match(span):
            assert set(re.findall(r"--[\w-]+", span)) <= known_options, span
        if span.startswith("python -m benchmarks") and "PART" not in span:
            parse(span.split())
        elif OURS.match(span):
            find_command(span.split())


def anchors(page):
    headings = re.findall(r"^#+ (.*)", prose(page), re.M)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


@each_page
def test_relative_links_resolve(page):
    for name, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose(page)):
        target = page.parent / name if name else page
        assert target.exists(), name
        assert not anchor or anchor in anchors(target), f"{name}#{anchor}"


@pytest.mark.parametrize(
    "file",
    [file for file in sorted(ROOT.glob("gi_features/**/*.py")) if ">>> " in read(file)],
    ids=lambda file: file.name,
)
def test_docstring_examples_run(file):
    module = importlib.import_module(".".join(file.relative_to(ROOT).with_suffix("").parts))
    assert doctest.testmod(module).failed == 0


def signature(name):
    """Write a public name as the API page does: with its defaults, without annotations."""
    if name == "InputError":
        return name
    given = inspect.signature(getattr(gi, name)).parameters.values()
    plain = inspect.Signature([one.replace(annotation=one.empty) for one in given])
    return name + str(plain).replace("'", '"')


def test_the_api_page_lists_every_public_name_with_its_signature():
    listed = re.findall(r"^- `(.*?)`", read(ROOT / "docs" / "api.md"), re.M)
    assert sorted(listed) == sorted(map(signature, gi.__all__))
