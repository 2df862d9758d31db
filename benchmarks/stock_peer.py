"""The job as scripted without this package: ``python -m benchmarks.stock_peer FOLDER MODEL``."""

import sys
from collections.abc import Iterable
from pathlib import Path

import cv2
import joblib
import mahotas
import numpy as np
from skimage.feature import local_binary_pattern


def describe(path: Path) -> np.ndarray:
    """Give an HSV histogram, Haralick's features and a uniform LBP histogram."""
    bgr = cv2.imread(str(path))
    grey, hsv = cv2.cvtColor(bgr, cv2.COLOR_BGR2GRAY), cv2.cvtColor(bgr, cv2.COLOR_BGR2HSV)
    colors = cv2.calcHist([hsv], [0, 1, 2], None, [8, 4, 4], [0, 180, 0, 256, 0, 256])
    codes = local_binary_pattern(grey, 8, 1, "uniform").astype(np.uint8)
    patterns = np.bincount(codes.ravel(), minlength=10)
    texture = mahotas.features.haralick(grey, return_mean=True)
    return np.concatenate([colors.ravel() / grey.size, texture, patterns / grey.size])


def describe_all(paths: Iterable[Path]) -> np.ndarray:
    """Describe files on all cores."""
    return np.array(joblib.Parallel(n_jobs=-1)(map(joblib.delayed(describe), paths)))


def train(folder: Path, model: Path) -> None:
    """Fit a soft vote on class folders, without cross-validation, and save it."""
    from sklearn.ensemble import ExtraTreesClassifier, RandomForestClassifier, VotingClassifier
    from sklearn.linear_model import LogisticRegression
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import StandardScaler

    paths = sorted(folder.glob("*/*.jpg"))
    members = {
        "linear": make_pipeline(StandardScaler(), LogisticRegression(max_iter=1000)),
        "forest": RandomForestClassifier(n_jobs=-1, random_state=0),
        "extra": ExtraTreesClassifier(n_jobs=-1, random_state=0),
    }
    vote = VotingClassifier(list(members.items()), voting="soft")
    joblib.dump(vote.fit(describe_all(paths), [path.parent.name for path in paths]), model)


if __name__ == "__main__":
    train(*map(Path, sys.argv[1:]))
