# SPDX-License-Identifier: MIT
"""Training a net."""

import contextlib
import errno
import math
from collections.abc import Callable, Iterator, Sequence
from ctypes import byref, c_double, c_void_p, pointer
from dataclasses import dataclass
from functools import partial
from typing import Any, Literal, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .. import _arguments
from .._arguments import Path
from .._callbacks import Callbacks
from .._errors import ArgumentTypeError, InvalidArgumentError
from .._library import check, core, decode, failure, forward_log
from .._runtime import Cores, Wait, runtime_struct
from . import _structs
from ._graph import Graph
from ._layers import Net
from ._library import ON_FIT, ON_UPDATE, RATE_AT, training
from ._loader import Loader, Position
from ._memory import (
    FLOAT32,
    NUMBERS,
    as_it_is,
    converted,
    copy_of,
    dims_of,
    field_of,
    shaped,
    wide,
    window,
)
from ._net import inputs_of
from ._turns import Closable, Handle, interrupt_put_off


@dataclass(frozen=True)
class Metrics:
    """What a step, an evaluation or a measurement found. None is "there is none"."""

    steps: int
    """How many the trainer has made, with this one."""
    samples: int
    loss: float | None
    """Before the update."""
    accuracy: float | None
    """From 0 to 1, for the first cross-entropy in the loss whose labels are an integer input."""
    gradient_norm: float | None
    """Before clipping."""
    rate: float | None


@dataclass(slots=True)
class Update:
    """One parameter, for an update rule to change."""

    name: str
    weights: NDArray[np.float32]
    """To change in place, or to assign to."""
    gradient: NDArray[np.float32]
    """After clipping."""
    state: NDArray[np.float32]
    """Likewise to change: [state_count, ...]. It starts as zeros, and goes into checkpoints."""
    step: int
    """How many updates of this parameter came before."""
    rate: float


Optimiser: TypeAlias = Literal["sgd", "adam", "adamw"]
Schedule: TypeAlias = Literal["constant", "step", "cosine"]
UpdateRule: TypeAlias = Callable[[Update], object]
Progress: TypeAlias = Callable[[Metrics, Position], object]


def _metrics(struct: _structs.Metrics) -> Metrics:
    found = (struct.loss, struct.accuracy, struct.gradient_norm, struct.rate)
    loss, accuracy, norm, rate = (None if math.isnan(x) else x for x in found)
    return Metrics(struct.steps, struct.samples, loss, accuracy, norm, rate)


def _or_default(name: str, value: float | None) -> float:
    """To the library 0 would mean the default, so the least number above it stands in."""
    return 0 if value is None else _arguments.number(name, value) or math.ulp(0)


def _update(rule: UpdateRule, graph: Graph, state_count: int, address: int) -> None:
    struct = _structs.Update.from_address(address)
    name = decode(struct.name)
    shape = dims_of(graph.parameter(training.net_find(graph.net, struct.name)).shape)
    weights, gradient = (window(x, FLOAT32, shape) for x in (struct.weights, struct.gradient))
    state = window(struct.state, FLOAT32, (state_count, *shape))
    update = Update(name, weights.copy(), gradient.copy(), state.copy(), struct.step, struct.rate)
    if rule(update) is not None:
        raise ArgumentTypeError("an update rule must change the weights, and return nothing")
    weights[...] = shaped(f'the weights of "{name}"', update.weights, FLOAT32, shape)
    state[...] = shaped(f'the state of "{name}"', update.state, FLOAT32, state.shape)


def _rate_at(schedule: Callable[[int], float], step: int, address: int) -> None:
    rate = _arguments.number(f"the rate of step {step}", schedule(step))
    c_double.from_address(address).value = rate


class Trainer(Closable):
    """Changes the parameters of `net`, to which none may be added afterwards.

    `optimiser` is as in PyTorch: "sgd" with `momentum`, or "adam" or "adamw" with `betas` and
    `epsilon`; but `weight_decay` is 0 unless given. Or it is a function that gets an Update for
    each parameter, with `state_count` arrays of state. `clip_norm` limits the norm of all gradients
    together, and then `clip_value` each number of them.

    The `rate`, by default 0.001, rises evenly in the first `warmup_steps`. Then the schedule "step"
    multiplies it by `factor` (0.1) after each `period` of steps, and "cosine" lets it fall to
    `factor` (0) times itself in one. Or `schedule` is a function that gives the rate of a step,
    which counts from 0.

    With the step's number, `seed` decides what dropout drops. The last arguments are those of a
    Runtime, but the default device is "cpu". An argument that would have no effect is refused.
    """

    def __init__(
        self,
        net: Net,
        optimiser: Optimiser | UpdateRule = "sgd",
        *,
        rate: float | None = None,
        momentum: float = 0,
        betas: tuple[float, float] | None = None,
        epsilon: float | None = None,
        weight_decay: float = 0,
        state_count: int = 0,
        clip_norm: float | None = None,
        clip_value: float | None = None,
        schedule: Schedule | Callable[[int], float] = "constant",
        warmup_steps: int = 0,
        period: int | None = None,
        factor: float | None = None,
        seed: int = 0,
        strict: bool = False,
        devices: str | Sequence[str] | None = None,
        threads: int | None = None,
        cpus: str | None = None,
        cores: Cores = "all",
        wait: Wait = "adaptive",
    ) -> None:
        if not isinstance(net, Net):
            raise _arguments.wrong_type("net", net, "a triga.train.Net")
        self._net, self._graph, self._training = net, net._graph, True
        runtime = runtime_struct(devices, threads, cpus, cores, wait)
        options = _structs.TrainerOptions(
            runtime=pointer(runtime),
            state_count=_arguments.integer("state_count", state_count),
            strict=bool(strict),
            seed=wide("seed", seed),
            warmup_steps=wide("warmup_steps", warmup_steps),
            period=wide("period", period, 1),
            factor=_or_default("factor", factor),
            rate=_or_default("rate", rate),
            momentum=_arguments.number("momentum", momentum),
            epsilon=_arguments.positive("epsilon", epsilon),
            weight_decay=_arguments.number("weight_decay", weight_decay),
            clip_norm=_arguments.positive("clip_norm", clip_norm),
            clip_value=_arguments.positive("clip_value", clip_value),
        )
        if betas is not None:
            if len(pair := _arguments.listed("betas", betas)) != 2:
                raise InvalidArgumentError(f"betas must be two numbers, not {betas!r}")
            options.beta1, options.beta2 = (_or_default("betas", beta) for beta in pair)
        self._choose_rules(options, optimiser, schedule)
        handle = c_void_p()
        with self._graph.turns.held():
            self._graph.check_usable()
            check(training.trainer_create(self._graph.net, byref(options), byref(handle)))
            self._graph.was_trainable = True
        owner = Handle(handle, training.trainer_destroy, self._graph.turns, self._graph)
        self._own(owner, has_threads=runtime.devices not in (None, b"cpu"))

    def _choose_rules(
        self, options: _structs.TrainerOptions, optimiser: Any, schedule: Any
    ) -> None:
        update = partial(_update, optimiser, self._graph, options.state_count)
        self._callbacks = Callbacks(update, partial(_rate_at, schedule))
        if callable(optimiser):
            options.optimiser, options.update = _structs.OPTIMISER_CUSTOM, ON_UPDATE
        else:
            choices = _arguments.numbered(Optimiser)
            options.optimiser = _arguments.choice("optimiser", optimiser, choices)
        if callable(schedule):
            options.schedule, options.rate_at = _structs.RATE_CUSTOM, RATE_AT
        else:
            choices = _arguments.numbered(Schedule)
            options.schedule = _arguments.choice("schedule", schedule, choices)
        self._has_rules = callable(optimiser) or callable(schedule)
        options.user = self._callbacks.user if self._has_rules else None

    @property
    def net(self) -> Net:
        return self._net

    @property
    def steps(self) -> int:
        """How many it has made, with those of a loaded checkpoint."""
        with self._held(in_fit=True) as trainer:
            return int(training.trainer_steps(trainer))

    @property
    def training(self) -> bool:
        """Set it to False for steps without dropout, which use statistics and leave them alone."""
        return self._training

    @training.setter
    def training(self, on: bool) -> None:
        with self._held(in_fit=True) as trainer:
            training.trainer_set_training(trainer, bool(on))
            self._training = bool(on)

    def _run(self, function: Callable[..., int], trainer: int, given: Sequence[Any]) -> Metrics:
        arrays, fields = [], (_structs.Field * len(given))()
        has_lists = any(isinstance(field, NUMBERS) for field in given)
        inputs = inputs_of(self._graph) if has_lists else []
        for index, field in enumerate(given):
            name, is_list = f"field {index}", isinstance(field, NUMBERS) and index < len(inputs)
            array = (
                converted(name, field, inputs[index].dtype) if is_list else as_it_is(name, field)
            )
            arrays.append(array)
            fields[index] = field_of(name, array)
        batch, metrics = _structs.Batch(fields=fields, field_count=len(given)), _structs.Metrics()
        if (result := function(trainer, byref(batch), byref(metrics))) < 0:
            error = failure(result)
            self._callbacks.raise_error()
            raise error
        return _metrics(metrics)

    def step(self, *fields: ArrayLike) -> Metrics:
        """Computes the loss and its gradients, and updates the parameters.

        The `fields` are for the net's inputs, in their order. If the loss or a gradient is not
        finite, or a label is out of range, nothing changes.
        """
        guard = interrupt_put_off() if self._has_rules else contextlib.nullcontext()
        with self._held() as trainer, guard:
            return self._run(training.trainer_step, trainer, fields)

    def evaluate(self, *fields: ArrayLike) -> Metrics:
        """Computes the outputs and the loss as in evaluation, and changes nothing.

        The last fields may be left out if only the loss needs them. There is then no loss.
        """
        with self._held(in_fit=True) as trainer:
            return self._run(training.trainer_evaluate, trainer, fields)

    def get_outputs(self) -> list[NDArray[Any]]:
        """The net's, in the last step or evaluation."""
        outputs, field = [], _structs.Field()
        with self._held(in_fit=True) as trainer:
            for index in range(core.graph_output_count(self._graph.address)):
                check(training.trainer_output(trainer, index, byref(field)))
                outputs.append(copy_of(field))
        return outputs

    def get_gradients(self) -> dict[str, NDArray[Any]]:
        """Those of the last step, after clipping, for the parameters that it has updated."""
        with self._held(in_fit=True) as trainer:
            return {
                decode(parameter.name): window(data, FLOAT32, dims_of(parameter.shape)).copy()
                for index, parameter in enumerate(self._graph.parameters())
                if (data := training.trainer_gradient(trainer, index))
            }

    @contextlib.contextmanager
    def _with(self, loader: Loader, *, in_fit: bool) -> Iterator[tuple[int, int]]:
        if not isinstance(loader, Loader):
            raise _arguments.wrong_type("loader", loader, "a triga.train.Loader")
        with self._held(in_fit=in_fit) as trainer, loader._held(in_fit=in_fit) as batches:
            yield trainer, batches

    def measure(self, loader: Loader) -> Metrics:
        """Evaluates the first epoch of `loader`, which keeps its position."""
        metrics = _structs.Metrics()
        with self._with(loader, in_fit=True) as handles:
            loader._check(training.trainer_measure(*handles, byref(metrics)))
        return _metrics(metrics)

    def _use_file(self, function: Any, path: Path, loader: Loader | None, in_fit: bool) -> None:
        file = _arguments.path("path", path)
        if loader is None:
            with self._held(in_fit=in_fit) as trainer:
                check(function(trainer, None, file), about_file=True)
        else:
            with self._with(loader, in_fit=in_fit) as handles:
                check(function(*handles, file), about_file=True)

    def save(self, path: Path, loader: Loader | None = None) -> None:
        """Writes a checkpoint, whole or not at all, with the position of `loader`."""
        self._use_file(training.trainer_save, path, loader, in_fit=True)

    def load(self, path: Path, loader: Loader | None = None) -> None:
        """Goes on from a checkpoint of the same net and kind of optimiser, as does `loader`."""
        self._use_file(training.trainer_load, path, loader, in_fit=False)

    def fit(
        self,
        loader: Loader,
        epochs: int = 1,
        *,
        checkpoint: Path | None = None,
        checkpoint_steps: int | None = None,
        progress: Progress | None = None,
    ) -> None:
        """Makes a step for each batch, until `loader` has had so many epochs in all.

        The `checkpoint` is loaded first if it exists, and saved after each epoch and each
        `checkpoint_steps`. After each step, `progress` gets its Metrics and the loader's Position,
        whose batch is 0 at an epoch's end. It may evaluate, measure, save and freeze. If it raises
        StopIteration, the fit ends early. That, any other exception of it, and Ctrl-C all save the
        checkpoint first.
        """
        if progress is not None and not callable(progress):
            raise _arguments.wrong_type("progress", progress, "a function")
        options = _structs.FitOptions(
            checkpoint=None if checkpoint is None else _arguments.path("checkpoint", checkpoint),
            progress=ON_FIT,
            epochs=wide("epochs", epochs, 1),
            checkpoint_steps=wide("checkpoint_steps", checkpoint_steps, 1),
        )

        def report(metrics: int, position: int) -> None:
            if progress is not None:
                at = _structs.LoaderPosition.from_address(position)
                found = _metrics(_structs.Metrics.from_address(metrics))
                with self._graph.turns.lent(), loader._handle.turns.lent():
                    progress(found, Position(at.epoch, at.batch))
            forward_log()
            see_interrupt()

        reporter = Callbacks(report)
        options.user = reporter.user
        with self._with(loader, in_fit=False) as handles, interrupt_put_off() as see_interrupt:
            result = training.trainer_fit(*handles, byref(options))
            self._callbacks.raise_error()
            # Another result is worse news, such as that the checkpoint could not be saved.
            if result == -errno.ECANCELED:
                try:
                    reporter.raise_error()
                except StopIteration:
                    return
            loader._check(result)
