# SPDX-License-Identifier: MIT
"""Twenty steps beside PyTorch's, from the same weights and on the same batches."""

import math
from functools import partial

import numpy as np
import onnx
import pytest
import torch
from numpy.testing import assert_allclose
from torch import nn, optim
from torch.nn import functional
from torch.optim import lr_scheduler

import small_nets as nets
import triga
from triga import train

STEPS, TOLERANCE = 20, 1e-3

torch.set_num_threads(1)


class Twin:
    """PyTorch's layers on copies of a net's parameters. Pictures have their channels first."""

    def __init__(self, net):
        self.tensors = {name: torch.tensor(array) for name, array in net.parameters.items()}
        still = net.parameters.statistics + net.parameters.frozen
        self.learnt = {n: x.requires_grad_() for n, x in self.tensors.items() if n not in still}
        self.training = True

    def of(self, name):
        return self.tensors[f"{name}.weight"], self.tensors.get(f"{name}.bias")

    def conv(self, name, x, function=functional.conv2d, **options):
        weight, bias = self.of(name)
        return function(x, weight.movedim(-1, 1), bias, **options)

    def batch_norm(self, name, x):
        stored = self.tensors[f"{name}.mean"], self.tensors[f"{name}.variance"]
        return functional.batch_norm(x, *stored, *self.of(name), self.training)

    def linear(self, name, x):
        return functional.linear(x, *self.of(name))

    def layer_norm(self, name, x):
        return functional.layer_norm(x, x.shape[-1:], *self.of(name))

    def attention(self, name, x):
        parts = (self.linear(f"{name}.{part}", x) for part in ("query", "key", "value"))
        heads = (part.unflatten(-1, (nets.HEADS, -1)).transpose(1, 2) for part in parts)
        y = functional.scaled_dot_product_attention(*heads, is_causal=True)
        return self.linear(f"{name}.output", y.transpose(1, 2).flatten(2))

    def convolutional(self, x, labels):
        x = self.batch_norm("stem.norm", self.conv("stem", x.movedim(-1, 1), padding="same"))
        x = functional.max_pool2d(x.relu(), 3, 2, 1)
        y = self.batch_norm("spread.norm", self.conv("spread", x, padding=1, groups=8))
        x = x + self.conv("mix", functional.relu6(y))
        x = functional.silu(self.conv("down", x, stride=2, padding=1, groups=2))
        x = self.batch_norm("down.norm", x)
        x = self.conv("up", x, functional.conv_transpose2d, stride=2, padding=1, output_padding=1)
        x = functional.avg_pool2d(x.tanh(), 2).movedim(1, -1).flatten(1)
        return functional.cross_entropy(self.linear("head", x), labels)

    def transformer(self, tokens, following):
        x = functional.embedding(tokens, self.tensors["words.weight"]) + self.tensors["places"]
        for block in range(nets.BLOCKS):
            x = x + self.attention(f"{block}.attention", self.layer_norm(f"{block}.first", x))
            y = self.linear(f"{block}.wide", self.layer_norm(f"{block}.second", x))
            x = x + self.linear(f"{block}.narrow", functional.gelu(y))
        logits = self.linear("head", self.layer_norm("last", x))
        return functional.cross_entropy(logits.flatten(0, 1), following.flatten())

    def check_parameters(self, net):
        for name, tensor in self.tensors.items():
            assert_allclose(net.parameters[name], tensor.detach(), 1e-3, 1e-4, err_msg=name)


def follow(trainer, loss_of, optimiser, batches, clip=None, scheduler=None):
    """Returns our metrics."""
    ours, theirs = [], []
    for batch in batches:
        ours.append(trainer.step(*batch))
        optimiser.zero_grad()
        loss = loss_of(*map(torch.tensor, batch))
        loss.backward()
        (group,) = optimiser.param_groups
        norm = nn.utils.get_total_norm([x.grad for x in group["params"]])
        theirs.append((loss.item(), norm.item(), group["lr"]))
        if clip:
            clip(group["params"])
        optimiser.step()
        if scheduler:
            scheduler.step()
    losses, norms, rates = zip(*theirs, strict=True)
    gap = max(abs(metrics.loss - loss) for metrics, loss in zip(ours, losses, strict=True))
    print(f"loss {losses[0]:.4f} to {losses[-1]:.4f}; largest difference {gap:.1e}")
    assert len(ours) == STEPS and gap < TOLERANCE
    assert_allclose([metrics.gradient_norm for metrics in ours], norms, 10 * TOLERANCE)
    assert_allclose([metrics.rate for metrics in ours], rates, 1e-9, 1e-15)
    return ours


OPTIMISERS = {
    "sgd": ("sgd", {"rate": 0.2}, partial(optim.SGD, lr=0.2)),
    "momentum": (
        "sgd",
        {"rate": 0.05, "momentum": 0.9, "weight_decay": 0.02},
        partial(optim.SGD, lr=0.05, momentum=0.9, weight_decay=0.02),
    ),
    "adam": ("adam", {}, optim.Adam),
    "adam_chosen": (
        "adam",
        {"rate": 0.01, "betas": (0, 0.9), "epsilon": 1e-3, "weight_decay": 0.05},
        partial(optim.Adam, lr=0.01, betas=(0.0, 0.9), eps=1e-3, weight_decay=0.05),
    ),
    "adamw": (
        "adamw",
        {"rate": 0.005, "weight_decay": 0.5},
        partial(optim.AdamW, lr=0.005, weight_decay=0.5),
    ),
}


@pytest.mark.parametrize("optimiser", OPTIMISERS)
@pytest.mark.parametrize("kind", nets.NETS)
def test_losses_follow(kind, optimiser):
    (build, batches), (name, options, theirs) = nets.NETS[kind], OPTIMISERS[optimiser]
    twin = Twin(net := build())
    trainer = train.Trainer(net, name, **options)
    found = follow(trainer, getattr(twin, kind), theirs(twin.learnt.values()), batches(STEPS))
    assert found[-1].loss < 0.95 * found[0].loss


@pytest.mark.parametrize("kind", nets.NETS)
def test_gradients_agree(kind):
    build, batches = nets.NETS[kind]
    twin, (batch,) = Twin(net := build()), batches(1)
    trainer = train.Trainer(net)
    trainer.step(*batch)
    getattr(twin, kind)(*map(torch.tensor, batch)).backward()
    gradients = trainer.get_gradients()
    assert gradients.keys() == twin.learnt.keys()
    for name, tensor in twin.learnt.items():
        assert_allclose(gradients[name], tensor.grad, 1e-3, 1e-6, err_msg=name)


def test_stored_statistics_agree_and_serve_evaluation():
    twin = Twin(net := nets.convolutional())
    trainer, theirs = train.Trainer(net, rate=0.05), optim.SGD(twin.learnt.values(), 0.05)
    *batches, last = nets.pictures(STEPS + 1, size=3)
    follow(trainer, twin.convolutional, theirs, batches)
    assert len(net.parameters.statistics) == 6
    twin.check_parameters(net)
    twin.training = False
    expected = twin.convolutional(*map(torch.tensor, last)).item()
    assert trainer.evaluate(*last).loss == pytest.approx(expected, abs=1e-4)
    (logits,) = triga.InferenceSession(net.export(), devices="cpu").run(None, {"image": last[0]})
    exported = functional.cross_entropy(torch.tensor(logits), torch.tensor(last[1])).item()
    assert exported == pytest.approx(expected, abs=1e-4)


def test_a_users_rule_follows_rmsprop():
    def rmsprop(update):
        update.state[0] = 0.99 * update.state[0] + 0.01 * update.gradient**2
        update.weights -= update.rate * update.gradient / (np.sqrt(update.state[0]) + 1e-4)

    twin = Twin(net := nets.transformer())
    trainer = train.Trainer(net, rmsprop, rate=0.002, state_count=1)
    theirs = optim.RMSprop(twin.learnt.values(), 0.002, eps=1e-4)
    follow(trainer, twin.transformer, theirs, nets.sentences(STEPS))


@pytest.mark.parametrize(("norm", "value"), [(0.3, None), (None, 0.01), (0.3, 0.01)])
def test_clipping_follows(norm, value):
    def clip(tensors):
        nn.utils.clip_grad_norm_(tensors, norm or math.inf)
        nn.utils.clip_grad_value_(tensors, value or math.inf)

    twin = Twin(net := nets.transformer())
    trainer = train.Trainer(net, rate=0.5, weight_decay=0.01, clip_norm=norm, clip_value=value)
    theirs = optim.SGD(twin.learnt.values(), 0.5, weight_decay=0.01)
    found = follow(trainer, twin.transformer, theirs, nets.sentences(STEPS), clip)
    twin.check_parameters(net)
    assert min(metrics.gradient_norm for metrics in found) > 0.3


def warm_then_cosine(optimiser):
    rise = lr_scheduler.LinearLR(optimiser, 1 / 4, total_iters=3)
    fall = lr_scheduler.CosineAnnealingLR(optimiser, STEPS - 4)
    return lr_scheduler.SequentialLR(optimiser, [rise, fall], [4])


SCHEDULES = {
    "step": (
        {"rate": 0.3, "schedule": "step", "period": 6},
        partial(lr_scheduler.StepLR, step_size=6),
    ),
    "cosine": (
        {"rate": 0.3, "schedule": "cosine", "period": STEPS, "factor": 0.1},
        partial(lr_scheduler.CosineAnnealingLR, T_max=STEPS, eta_min=0.03),
    ),
    "warm_up": (
        {"rate": 0.3, "schedule": "cosine", "period": STEPS - 4, "warmup_steps": 4},
        warm_then_cosine,
    ),
    "function": (
        {"schedule": lambda step: 0.3 * 0.9**step},
        partial(lr_scheduler.ExponentialLR, gamma=0.9),
    ),
}


@pytest.mark.filterwarnings("ignore:The epoch parameter")
@pytest.mark.parametrize("schedule", SCHEDULES)
def test_schedule_follows(schedule):
    options, scheduler = SCHEDULES[schedule]
    twin = Twin(net := nets.transformer())
    trainer, theirs = train.Trainer(net, **options), optim.SGD(twin.learnt.values(), 0.3)
    follow(trainer, twin.transformer, theirs, nets.sentences(STEPS), scheduler=scheduler(theirs))


def their_kl(logits, teacher):
    logs = (logits / 3).log_softmax(-1), (teacher / 3).log_softmax(-1)
    return 9 * functional.kl_div(*logs, reduction="batchmean", log_target=True)


# Ours, theirs, and the target for a teacher's scores.
LOSSES = {
    "smoothed": (
        partial(train.Net.cross_entropy, smoothing=0.2),
        partial(functional.cross_entropy, label_smoothing=0.2),
        lambda scores: scores.argmax(1),
    ),
    "probabilities": (
        partial(train.Net.cross_entropy, smoothing=0.1),
        partial(functional.cross_entropy, label_smoothing=0.1),
        lambda scores: torch.tensor(scores).softmax(1).numpy(),
    ),
    "mse": (train.Net.mse, functional.mse_loss, np.asarray),
    "kl": (partial(train.Net.kl, temperature=3), their_kl, np.asarray),
}


@pytest.mark.parametrize("loss", LOSSES)
def test_loss_follows(loss):
    ours, theirs, target_of = LOSSES[loss]
    random = np.random.default_rng(3)
    truth = random.standard_normal((6, 4), np.float32)
    batches = [(x, target_of(x @ truth)) for x in random.standard_normal((STEPS, 8, 6), np.float32)]
    net, example = train.Net(), batches[0][1]
    y = net.linear("second", net.linear("first", net.input("x", (None, 6)), 10).tanh(), 4)
    net.set_loss(ours(net, y, net.input("target", (None, *example.shape[1:]), example.dtype)))
    twin = Twin(net)

    def loss_of(x, target):
        return theirs(twin.linear("second", twin.linear("first", x).tanh()), target)

    follow(train.Trainer(net, rate=0.1), loss_of, optim.SGD(twin.learnt.values(), 0.1), batches)
    twin.check_parameters(net)


class Residual(nn.Sequential):
    def forward(self, x):
        return (x + super().forward(x)).relu()


def exported_module(file):
    """Its batch norms have statistics and scales of their own, and stay nodes of the file."""
    torch.manual_seed(0)
    module = nn.Sequential(
        *(nn.Conv2d(3, 8, 3, padding=1, bias=False), nn.BatchNorm2d(8), nn.ReLU(), nn.MaxPool2d(2)),
        Residual(nn.Conv2d(8, 8, 3, padding=1, groups=8, bias=False), nn.BatchNorm2d(8, 1e-3)),
        *(nn.Conv2d(8, 16, 3, 2), nn.Hardswish(), nn.AdaptiveAvgPool2d(1), nn.Flatten()),
        nn.Linear(16, nets.CLASSES),
    )
    for norm in (x for x in module.modules() if isinstance(x, nn.BatchNorm2d)):
        for tensor in (norm.weight, norm.running_var):
            nn.init.uniform_(tensor, 0.5, 1.5)
        for tensor in (norm.bias, norm.running_mean):
            nn.init.normal_(tensor, std=0.3)
    example = torch.zeros(1, 3, nets.SIDE, nets.SIDE)
    torch.onnx.export(module.eval(), (example,), file, do_constant_folding=False)
    assert [node.op_type for node in onnx.load(file).graph.node].count("BatchNormalization") == 2
    return module


@pytest.mark.filterwarnings("ignore::DeprecationWarning:torch")
@pytest.mark.parametrize("mode", ["training", "evaluation", "frozen_statistics"])
def test_an_imported_net_follows(mode, tmp_path):
    module = exported_module(tmp_path / "net.onnx").train(mode == "training")
    net = train.Net(tmp_path / "net.onnx")
    net.set_loss(net.cross_entropy(net.outputs[0], net.input("label", (None,), "int64")))
    if mode == "frozen_statistics":
        assert net.freeze("*.mean") == net.freeze("*.variance") == 2
    trainer = train.Trainer(net, rate=0.1, momentum=0.9)
    trainer.training = mode != "evaluation"
    *batches, (x, _) = ((x.transpose(0, 3, 1, 2), y) for x, y in nets.pictures(STEPS + 1))
    theirs = optim.SGD(module.parameters(), 0.1, 0.9)
    follow(trainer, lambda x, y: functional.cross_entropy(module(x), y), theirs, batches)
    net.export().save(tmp_path / "tuned.triga")
    session = triga.InferenceSession(tmp_path / "tuned.triga", devices="cpu")
    (logits,) = session.run(None, {session.get_inputs()[0].name: x})
    assert_allclose(logits, module.eval()(torch.tensor(x)).detach(), atol=TOLERANCE)
