"""The one training loop, for any network, data and loss."""

import math
import os
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field
from typing import Any

import numpy as np
import torch
import xxhash
from torch import Tensor, nn

from gi_features.deep.batches import Rows, digest_of, epoch_order
from gi_features.deep.checkpoint import Checkpoint, Tensors
from gi_features.deep.device import resolve_device
from gi_features.deep.schedule import Schedule
from gi_features.errors import InputError

Loss = Callable[[Tensor, Tensor], Tensor]
Prepare = Callable[[Tensor, Tensor], tuple[Tensor, Tensor]]

_WARM_UP = 0.1
_MAX_GRADIENT_NORM = 5.0
_SECONDS_BETWEEN_CHECKPOINTS = 20.0


@dataclass
class History:
    """Each epoch's mean loss and validation score, and the epoch (from 1) that was kept."""

    losses: list[float] = field(default_factory=list)
    scores: list[float] = field(default_factory=list)
    best_epoch: int = 0
    seconds: float = 0.0
    finished: bool = False


def fit_network(
    network: nn.Module,
    data: Any,
    loss: Loss,
    schedule: Schedule | None = None,
    *,
    labels: Any = None,
    prepare: Prepare | None = None,
    validate: Callable[[nn.Module], float] | None = None,
    checkpoint: str | os.PathLike[str] | None = None,
    advance: Callable[[int], None] | None = None,
) -> History:
    """Train a network in place, and leave it on the device with its best epoch's weights.

    Parameters
    ----------
    network : nn.Module
        Build it under ``seeded``, so that its new layers start the same in every run.
    data : (inputs, targets) or a data set
        A tuple of two arrays, or anything with a length whose items are ``(input, target)``.
    loss : callable
        From float32 outputs and targets to a number.
    schedule : Schedule, optional
    labels : array-like, optional
        Each row's class, for ``schedule.balance``.
    prepare : callable
        Changes a batch's inputs and targets on the device; torch's generator is seeded for it.
    validate : callable, optional
        Scores the network after each epoch; higher is better. Without it the last epoch is kept.
    checkpoint : path, optional
        A file to resume from. It counts only if the schedule, data and first weights are the same,
        and is left in place, so that a finished run returns at once.
    advance : callable, optional
        Called with the number of newly finished epochs.
    """
    schedule = schedule or Schedule()
    schedule.check()
    run = _Run(network, data, schedule)
    file = None if checkpoint is None else Checkpoint(checkpoint, run.key(labels))
    if file and (stored := file.read()):
        run.restore(*stored)
    history, advance = run.history, advance or (lambda count: None)
    advance(len(history.losses))
    last_save = time.monotonic()
    unsaved = None
    try:
        while not history.finished:
            run.epoch(loss, labels, prepare, validate)
            unsaved = run.snapshot() if file else None
            if file and unsaved and time.monotonic() - last_save > _SECONDS_BETWEEN_CHECKPOINTS:
                file.write(*unsaved)
                unsaved, last_save = None, time.monotonic()
            advance(1)
    finally:
        if file and unsaved:
            file.write(*unsaved)
    network.load_state_dict(run.best)
    network.eval()
    return history


@torch.no_grad()
def predict_batches(network: nn.Module, inputs: Any, batch_size: int = 64) -> np.ndarray:
    """Give a network's float32 outputs for an array of inputs, computed where its weights are."""
    device = next(network.parameters()).device
    network.eval()
    with mixed_precision(str(device)):
        batches = torch.as_tensor(inputs).split(batch_size)
        return torch.cat([network(batch.to(device)).float().cpu() for batch in batches]).numpy()


@contextmanager
def seeded(seed: int, device: str = "cpu") -> Iterator[None]:
    """Seed torch's generators for a while, and then put them back."""
    gpus = [] if device == "cpu" else [torch.device(device).index]
    with torch.random.fork_rng(gpus):
        torch.default_generator.manual_seed(seed)
        for gpu in gpus:
            torch.cuda.default_generators[gpu].manual_seed(seed)
        yield


def mixed_precision(device: str) -> torch.autocast:
    """Compute in half precision on a GPU, and as usual on the CPU."""
    return torch.autocast(torch.device(device).type, enabled=device != "cpu")


class _Run:
    """Everything that changes during training."""

    def __init__(self, network: nn.Module, data: Any, schedule: Schedule) -> None:
        self.schedule, self.device = schedule, resolve_device(schedule.device)
        self.rows = Rows(data, self.device)
        if len(self.rows) < 2:
            raise InputError(f"a network needs at least 2 rows to learn from, not {len(self.rows)}")
        self.network = network.to(self.device, memory_format=torch.channels_last)
        self.optimizer = _optimizer(network, schedule)
        self.scaler = torch.amp.GradScaler(init_scale=2.0**10, enabled=self.device != "cpu")
        self.history = History()
        self.best: Tensors = {}

    def key(self, labels: Any) -> str:
        """Digest what decides the outcome."""
        with seeded(0):  # a data set may draw random numbers
            parts = [self.rows.digest(), digest_of(self.network.state_dict().values())]
        settings = repr((self.schedule, np.asarray(labels).tolist())).encode()
        return xxhash.xxh3_128_hexdigest(b"".join([*parts, settings]))

    def epoch(
        self,
        loss: Loss,
        labels: Any,
        prepare: Prepare | None,
        validate: Callable[[nn.Module], float] | None,
    ) -> None:
        """Train and validate once. Each epoch has a seed of its own, which makes resuming exact."""
        schedule, history = self.schedule, self.history
        done, start = len(history.losses), time.monotonic() - history.seconds
        rng = np.random.default_rng([schedule.seed, done])
        order = epoch_order(len(self.rows), labels, schedule.balance, rng)
        size = min(schedule.batch_size, len(order))
        budget = schedule.seconds or math.inf
        losses: list[Tensor] = []
        self.network.train()
        with seeded(int(rng.integers(2**63)), self.device), _repeatable_convolutions():
            for step, batch in enumerate(self.rows.batches(order, size)):
                by_steps = (done + (step + 0.5) / (len(order) // size)) / schedule.epochs
                by_clock = (time.monotonic() - start) / budget
                if by_clock >= 1 and losses:
                    break
                rate = schedule.learning_rate * _rate_share(max(by_steps, min(by_clock, 1)))
                inputs, targets = prepare(*batch) if prepare else batch
                losses.append(self._step(inputs, targets, loss, rate))
            history.losses.append(float(torch.stack(losses).nanmean()))
            if not math.isfinite(history.losses[-1]):
                raise InputError(
                    f"the loss is not finite in epoch {done + 1}; lower the learning rate"
                )
            if validate:
                with torch.no_grad():
                    history.scores.append(float(validate(self.network.eval())))
        history.seconds = time.monotonic() - start
        self._judge(done + 1, budget)

    def _step(self, inputs: Tensor, targets: Tensor, loss: Loss, rate: float) -> Tensor:
        for group in self.optimizer.param_groups:
            group["lr"] = rate
        with _explained_memory_error(len(inputs)):
            with mixed_precision(self.device):
                outputs = self.network(inputs)
            value = loss(outputs.float(), targets)
            self.optimizer.zero_grad()
            self.scaler.scale(value).backward()
        self.scaler.unscale_(self.optimizer)
        nn.utils.clip_grad_norm_(self.network.parameters(), _MAX_GRADIENT_NORM)
        self.scaler.step(self.optimizer)
        self.scaler.update()
        return value.detach()

    def _judge(self, epoch: int, budget: float) -> None:
        history = self.history
        scores = np.nan_to_num(history.scores, nan=-np.inf)
        if not len(scores) or scores[-1] >= scores.max():
            history.best_epoch, self.best = epoch, _copy(self.network.state_dict())
        history.finished = (
            epoch >= self.schedule.epochs
            or history.seconds >= budget
            or epoch - history.best_epoch >= (self.schedule.patience or math.inf)
        )

    def snapshot(self) -> tuple[dict[str, Any], dict[str, Tensors]]:
        """Copy the state between two epochs."""
        notes = {"history": asdict(self.history), "scaler": self.scaler.state_dict()}
        groups = {"best": self.best}
        if not self.history.finished:
            groups["network"] = _copy(self.network.state_dict())
            for index, moments in self.optimizer.state_dict()["state"].items():
                groups[str(index)] = _copy(moments)
        return notes, groups

    def restore(self, notes: dict[str, Any], groups: dict[str, Tensors]) -> None:
        """Continue from a snapshot."""
        self.history, self.best = History(**notes["history"]), groups.pop("best")
        if self.history.finished:
            return
        self.network.load_state_dict(groups.pop("network"))
        if notes["scaler"]:
            self.scaler.load_state_dict(notes["scaler"])
        state = {int(index): moments for index, moments in groups.items()}
        self.optimizer.load_state_dict(self.optimizer.state_dict() | {"state": state})
        # The fused optimizer pairs values by their place in memory, which the file does not keep.
        for weights, moments in self.optimizer.state.items():
            for name in ("exp_avg", "exp_avg_sq"):
                moments[name] = torch.empty_like(weights).copy_(moments[name])


def _optimizer(network: nn.Module, schedule: Schedule) -> torch.optim.Optimizer:
    learnt = [weights for weights in network.parameters() if weights.requires_grad]
    groups = [
        {"params": [w for w in learnt if w.ndim > 1], "weight_decay": schedule.weight_decay},
        {"params": [w for w in learnt if w.ndim <= 1], "weight_decay": 0.0},
    ]
    if schedule.optimizer == "nadam":
        return torch.optim.NAdam(groups, decoupled_weight_decay=True)
    return torch.optim.AdamW(groups, fused=True)


def _rate_share(progress: float) -> float:
    if progress < _WARM_UP:
        return progress / _WARM_UP
    return (1 + math.cos(math.pi * (progress - _WARM_UP) / (1 - _WARM_UP))) / 2


def _copy(tensors: Tensors) -> Tensors:
    return {name: tensor.detach().clone() for name, tensor in tensors.items()}


def _repeatable_convolutions() -> Any:
    return torch.backends.cudnn.flags(enabled=True, benchmark=False, deterministic=True)


@contextmanager
def _explained_memory_error(batch_size: int) -> Iterator[None]:
    try:
        yield
    except torch.OutOfMemoryError as error:
        raise InputError(
            f"the GPU has too little free memory to train on batches of {batch_size}; "
            "choose a smaller batch size or network, or the device cpu"
        ) from error
