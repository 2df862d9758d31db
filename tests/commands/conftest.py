import contextlib
import csv
import importlib
import io
import sys
from dataclasses import dataclass
from unittest import mock

import cv2
import pytest

from gi_features.cli.main import main
from gi_features.cli.running import run_pipeline
from gi_features.io.demo import write_demo


@dataclass
class Outcome:
    status: int
    output: str


def invoke(command, *arguments):
    """Run gi-features, or a pipeline, in this process."""
    output, threads = io.StringIO(), cv2.getNumThreads()
    argv = ["program", *map(str, arguments)]
    with contextlib.redirect_stdout(output), contextlib.redirect_stderr(output):
        with mock.patch.object(sys, "argv", argv), pytest.raises(SystemExit) as stop:
            if command.startswith("pipelines."):
                run_pipeline(importlib.import_module(command).main)
            else:
                argv.insert(1, command)
                main()
        cv2.setNumThreads(threads)
    if isinstance(stop.value.code, str):
        return Outcome(1, output.getvalue() + stop.value.code)
    return Outcome(stop.value.code or 0, output.getvalue())


def succeed(command, *arguments):
    outcome = invoke(command, *arguments)
    assert outcome.status == 0, outcome.output
    return outcome.output


def read_csv(path):
    with path.open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


@pytest.fixture(scope="package", autouse=True)
def private_cache(tmp_path_factory):
    folder = tmp_path_factory.mktemp("user-cache")
    with mock.patch("platformdirs.user_cache_path", return_value=folder):
        yield folder


@pytest.fixture(scope="package")
def images(tmp_path_factory):
    return write_demo(tmp_path_factory.mktemp("data") / "train", per_class=12, seed=1)


@pytest.fixture(scope="package")
def other_images(tmp_path_factory):
    return write_demo(tmp_path_factory.mktemp("data") / "test", per_class=6, seed=2)


@pytest.fixture(scope="package")
def model(images, tmp_path_factory):
    path = tmp_path_factory.mktemp("model") / "model.gi"
    succeed("train", images, "-o", path)
    return path
