"""The settings of the training loop, free of torch."""

from dataclasses import dataclass
from typing import ClassVar

from gi_features._configurable import Configurable
from gi_features.deep.device import check_device


@dataclass
class Schedule(Configurable):
    """How long and how fast a network learns.

    The learning rate rises over the first tenth of the training, then falls along a cosine.

    Parameters
    ----------
    epochs : int
    batch_size : int
    learning_rate : float
        The peak.
    weight_decay : float
        Decoupled; biases and normalisation layers are spared.
    optimizer : {"adamw", "nadam"}
    balance : float
        A row is drawn with weight ``class size ** -balance``: 0 takes each row once in an epoch,
        and 1 makes the classes equal.
    patience : int, optional
        Stop after this many epochs without a better validation score.
    seconds : float, optional
        A time budget, within which the learning rate completes its course. A run that it shortens
        depends on the machine's speed.
    seed : int
    device : {"auto", "cpu", "cuda", "cuda:N"}
    """

    name: ClassVar[str] = "schedule"
    epochs: int = 20
    batch_size: int = 32
    learning_rate: float = 1e-3
    weight_decay: float = 0.05
    optimizer: str = "adamw"
    balance: float = 0.5
    patience: int | None = 10
    seconds: float | None = None
    seed: int = 0
    device: str = "auto"

    def check(self) -> None:
        """Refuse a setting out of range."""
        self._check_range("epochs", 1, 100_000, whole=True)
        self._check_range("batch_size", 2, 2**20, whole=True)
        self._check_range("learning_rate", 1e-9, 10)
        self._check_range("weight_decay", 0, 10)
        self._check_choice("optimizer", ("adamw", "nadam"))
        self._check_range("balance", 0, 1)
        self._check_range("seed", 0, 2**63, whole=True)
        if self.patience is not None:
            self._check_range("patience", 1, 100_000, whole=True)
        if self.seconds is not None:
            self._check_range("seconds", 0.001, 1e8)
        check_device(self.device)
