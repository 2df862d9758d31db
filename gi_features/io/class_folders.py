"""Labels and groups from the names of folders."""

import re
from collections.abc import Collection
from pathlib import Path

from gi_features.errors import InputError
from gi_features.io.labels import Labelled, clean_label, first_few, look_alikes

_PATIENT = re.compile(
    r"(patient|pat|pt|subject|case|study|exam|procedure|video|vid|sequence|seq)[\W_]*(id)?[\W_]*\d.*",
    re.IGNORECASE,
)
_SPLIT = re.compile(
    r"(train(ing)?|test(ing)?|val(id(ation)?)?|dev)[\W_]?(set|data)?", re.IGNORECASE
)
_NUMBERED_CLASS = re.compile(r"(class|label|category|grade|score|bbps)[\W_]*\d.*", re.IGNORECASE)
_MASKS = re.compile(r"masks|ground[\W_]?truth", re.IGNORECASE)
_USE_TABLE = "list the images in a labels.csv with the columns path,label,group"


def label_by_folder(root: Path, files: dict[Path, list[str]]) -> list[Labelled]:
    """Label each file by the folder that holds it, and group it by any patient folder on its path.

    Parameters
    ----------
    root : Path
    files : dict
        The file names in each folder that has files or has no subfolders.
    """
    filled = {folder: names for folder, names in files.items() if names}
    parts = {folder: folder.relative_to(root).parts for folder in filled}
    _check_layout(root, filled, parts.values())
    _check_empty([folder for folder in files if folder not in filled], filled)
    patients = _patient_folders(parts.values())
    classes = {
        folder: tuple(name for name in names if name not in patients)
        for folder, names in parts.items()
    }
    _check_classes(root, classes)
    rows = []
    for folder, names in filled.items():
        label = clean_label(classes[folder][-1])
        group = next((name for name in parts[folder] if name in patients), None)
        rows += [Labelled(str(folder / name), label, group) for name in names]
    return rows


def _patient_folders(paths: Collection[tuple[str, ...]]) -> set[str]:
    """Find names such as ``patient07``, or numbered folders that repeat the same class folders."""
    named = {name for path in paths for name in path if _PATIENT.fullmatch(name)}
    if named or any(len(path) != 2 for path in paths):
        return named
    upper, lower = ({path[level] for path in paths} for level in (0, 1))
    repeated = len(lower) < len(paths)
    return upper if repeated and _numbered(upper) and not _numbered(lower) else set()


def _numbered(names: set[str]) -> bool:
    """Tell whether there are several names that differ in their numbers alone."""
    return len(names) > 1 and len({re.sub(r"\d+", "0", name) for name in names}) == 1


def _check_layout(
    root: Path, files: dict[Path, list[str]], paths: Collection[tuple[str, ...]]
) -> None:
    if root in files:
        raise InputError(
            f"{root}: images outside any class folder ({first_few(files[root])}); "
            f"move each into a folder named after its class, or {_USE_TABLE}"
        )
    top = sorted({path[0] for path in paths})
    splits = sorted({name for path in paths for name in path if _SPLIT.fullmatch(name)})
    if len(splits) > 1 and set(splits) <= set(top):
        training = next((name for name in splits if name.lower().startswith("tr")), splits[0])
        raise InputError(
            f"{root}: already split into {first_few(splits)}; give one part, such as "
            f"{root / training}, and another as the test data"
        )
    if len(splits) > 1:
        raise InputError(f"{root}: {first_few(splits)} are splits, not classes; {_USE_TABLE}")
    if masks := [folder for folder in files if _MASKS.fullmatch(folder.name)]:
        raise InputError(f"{masks[0]}: masks belong to a segmentation set, not to a class")


def _check_empty(empty: list[Path], filled: Collection[Path]) -> None:
    """Refuse an empty class; a patient with none of some class is no fault."""
    names = {folder.name for folder in filled}
    classes = [
        folder for folder in empty if folder.name not in names and folder.parent not in filled
    ]
    if classes:
        raise InputError(
            f"{first_few(classes)}: a class folder with no images; add some or remove the folder"
        )


def _check_classes(root: Path, classes: dict[Path, tuple[str, ...]]) -> None:
    paths = set(classes.values())
    parents = {path[:depth] for path in paths for depth in range(1, len(path))}
    for folder, path in classes.items():
        if not path:
            raise InputError(f"{folder}: this names a patient or video, not a class; {_USE_TABLE}")
        if path in parents:
            raise InputError(
                f"{folder}: holds both images and folders of images, so the class is unclear; "
                f"move the images, or {_USE_TABLE}"
            )
    labels = {path[-1] for path in paths}
    numbered = _numbered(labels) and not _NUMBERED_CLASS.fullmatch(min(labels))
    if len({path[:-1] for path in paths}) > 1 and (len(labels) == 1 or numbered):
        raise InputError(
            f"{root}: the images are in subfolders named {first_few(sorted(labels))}, which do "
            f"not look like classes; name patients' folders as in patient01, or {_USE_TABLE}"
        )
    if spellings := look_alikes(map(clean_label, labels)):
        raise InputError(
            f"{root}: the class folders {first_few(spellings)} differ only in case or form"
        )
