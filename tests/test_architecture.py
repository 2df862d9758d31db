import ast
from pathlib import Path

import pytest

import gi_features as gi

PACKAGE = Path(gi.__file__).parent
LEAVES = {"errors", "_jit", "_pixels", "_configurable", "__version__"}
BELOW_EVALUATE = {"io", "preprocess", "descriptors", "validation", "learn", "deep", "extraction"}
MAY_IMPORT = {
    "io": set(),
    "preprocess": set(),
    "descriptors": {"preprocess"},
    "validation": set(),
    "learn": {"validation"},
    "deep": {"io", "preprocess", "descriptors", "validation"},
    "extraction": {"io", "preprocess", "descriptors", "deep"},
    "evaluate": BELOW_EVALUATE,
    "model": BELOW_EVALUATE | {"evaluate", "the public names"},
    "segment": BELOW_EVALUATE | {"evaluate", "model"},
    "quality": BELOW_EVALUATE | {"evaluate", "model"},
    "view": BELOW_EVALUATE | {"evaluate", "model", "segment"},
    "studies": BELOW_EVALUATE | {"evaluate", "model", "segment", "quality", "the public names"},
}


def our_imports(file):
    for node in ast.walk(ast.parse(file.read_text(encoding="utf-8"))):
        if isinstance(node, ast.Import | ast.ImportFrom):
            prefix = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
            for alias in node.names:
                top, *rest = (prefix + alias.name).split(".")
                if top == "gi_features":
                    yield rest[0] if rest else "the public names"


@pytest.mark.parametrize("folder", sorted(name for name in MAY_IMPORT if (PACKAGE / name).is_dir()))
def test_imports_run_one_way(folder):
    allowed = MAY_IMPORT[folder] | LEAVES | {folder}
    for file in (PACKAGE / folder).rglob("*.py"):
        assert set(our_imports(file)) <= allowed, file


@pytest.mark.parametrize("name", gi.__all__)
def test_every_public_name_has_a_docstring(name):
    assert getattr(gi, name).__doc__
