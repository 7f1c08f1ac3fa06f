"""A PyTorch recipe against the loop that one would write by hand."""

import copy
import gc
import os
import random

import numpy as np
import torch
from checks import N_DRAWS, main, rss_mb, train, train_saying
from torch import nn, optim
from torch.optim import lr_scheduler
from torch.testing import assert_close

DEVICE = os.environ.get("DEVICE", "cpu")
CLOSE = {"rtol": 1e-4, "atol": 1e-4}
X = np.random.RandomState(0).randn(70, 4).astype("float32")
CODES = np.random.RandomState(1).randint(0, 5, (70, 1))
Y = (np.sin(X[:, 0]) + X[:, 1] / 3 + CODES[:, 0] / 4).astype("float32")
BRIEFLY = {"epochs": 3, "batch_size": 16, "shuffle": False}


def mse(output, y):
    return (output - y.reshape(len(y), -1)).square().mean()


def by_hand(model, x, y, *, epochs, batch_size, optimizer, loss=mse, shuffle=False, **more):
    def objective(x, y, rows):
        def tensor(array):
            return torch.as_tensor(array[rows], device=DEVICE)

        if isinstance(x, dict):
            return loss(model(**{name: tensor(array) for name, array in x.items()}), tensor(y))
        return loss(model(*map(tensor, x if isinstance(x, tuple) else [x])), tensor(y))

    scheduler, each_step = more.get("scheduler"), more.get("scheduler_interval") == "step"
    losses, seen, states = [], [], []
    for _ in range(epochs):
        model.train()
        losses.append(0.0)
        for start in range(0, len(y), batch_size):
            optimizer.zero_grad()
            value = objective(x, y, rows := slice(start, start + batch_size))
            value.backward()
            if more.get("clip_grad_norm"):
                nn.utils.clip_grad_norm_(model.parameters(), more["clip_grad_norm"])
            optimizer.step()
            if each_step:
                scheduler.step()
            losses[-1] += value.item() * len(y[rows]) / len(y)
        model.eval()
        if "validation_data" in more:
            seen.append(objective(*more["validation_data"], slice(None)).item())
            states.append(copy.deepcopy(model.state_dict()))
        if isinstance(scheduler, lr_scheduler.ReduceLROnPlateau):
            scheduler.step(seen[-1])
        elif scheduler and not each_step:
            scheduler.step()
        if "patience" in more and len(seen) - 1 - np.argmin(seen) >= more["patience"]:
            break
    if "patience" in more:
        model.load_state_dict(states[np.argmin(seen)])
    return losses


class Net(nn.Module):
    def __init__(self, norm=nn.Identity, heads=1):
        super().__init__()
        self.embedding = nn.Embedding(5, 4)
        self.layers = nn.Sequential(nn.Linear(4, 6), nn.Tanh(), norm(6), nn.Linear(6, heads))

    def forward(self, numbers, codes=None):
        return self.layers(numbers if codes is None else numbers + self.embedding(codes[:, 0]))


def grouped(model):
    slow = {"params": model.embedding.parameters(), "lr": 0.003, "weight_decay": 0}
    return [slow, {"params": model.layers.parameters()}]


OPTIMIZERS = [
    lambda model: optim.Adam(model.parameters(), 0.03, eps=1e-3, weight_decay=0.01),
    lambda model: optim.AdamW(grouped(model), 0.03, eps=1e-3, weight_decay=0.3, amsgrad=True),
    lambda model: optim.SGD(grouped(model), 0.03, momentum=0.9, nesterov=True, weight_decay=0.1),
    lambda model: optim.RMSprop(model.parameters(), 0.01, eps=1e-3),
    lambda model: optim.SGD(model.parameters(), 0.03, momentum=0.5, dampening=0.2),
]


def drawn(seed):
    draw = random.Random(seed)
    torch.manual_seed(seed)
    model = Net(draw.choice([nn.Identity, nn.LayerNorm, nn.BatchNorm1d]), draw.choice([1, 3]))
    x = [X, (X, CODES), {"numbers": X, "codes": CODES}][seed % 3]
    optimizer = OPTIMIZERS[seed % len(OPTIMIZERS)](model.to(DEVICE))
    options = {"epochs": 7, "batch_size": draw.choice([7, 16, 100]), "shuffle": False}
    options |= {"optimizer": optimizer, "loss": mse, "clip_grad_norm": draw.choice([None, 0.3])}
    options |= {"validation_data": (x, Y[::-1] / 2 + Y / 2)} | draw.choice([{}, {"patience": 2}])
    if seed % 4 == 1:
        options["scheduler"] = lr_scheduler.StepLR(optimizer, 2, 0.5)
    elif seed % 4 == 2:
        options["scheduler"] = lr_scheduler.OneCycleLR(optimizer, 0.05, total_steps=71)
        options["scheduler_interval"] = "step"
    elif seed % 4 == 3:
        options["scheduler"] = lr_scheduler.ReduceLROnPlateau(optimizer, patience=0, threshold=0.2)
    if draw.random() < 0.3:
        optimizer.register_step_pre_hook(
            lambda *_: nn.utils.clip_grad_value_(model.parameters(), 0.05)
        )
    return model, x, options


def check_drawn_trainings_end_as_by_hand():
    for seed in range(5 * N_DRAWS):
        expected, x, options = drawn(seed)
        wanted = by_hand(expected, x, Y, **options)
        model, x, options = drawn(seed)
        found = train(model, x, Y, **options)
        assert_close(
            (found, model.state_dict()),
            (wanted, expected.state_dict()),
            **CLOSE,
            msg=lambda text, seed=seed: f"seed {seed}: {text}",
        )


class Odd(nn.Linear):
    def __init__(self, change):
        torch.manual_seed(0)
        super().__init__(4, 1, device=DEVICE)
        self.change, self.factor = change, 1.0

    def forward(self, x):
        return super().forward(self.change(self, x) * self.factor)


def assert_as_by_hand(make, between=lambda model: None):
    """Returns what the recipe said."""
    model, expected, said = make(), make(), ""
    ours, theirs = (optim.Adam(each.parameters(), 0.03) for each in (model, expected))
    for _ in range(2):
        said += train_saying(model, X, Y, optimizer=ours, loss=mse, **BRIEFLY)[1]
        by_hand(expected, X, Y, optimizer=theirs, **BRIEFLY)
        between(model), between(expected)
    assert_close(model.state_dict(), expected.state_dict(), **CLOSE)
    return said


def check_models_that_look_alike_each_train_right():
    for factor in (1.0, 2.0):
        assert not assert_as_by_hand(lambda f=factor: Odd(lambda model, x: x * f))
    assert not assert_as_by_hand(lambda: Odd(lambda _, x: x), lambda m: setattr(m, "factor", 3.0))


def check_what_a_recording_would_miss_takes_ordinary_steps():
    def count(model, x):
        model.factor += 0.01
        return x

    def hooked():
        model = Odd(lambda model, x: x)
        model.weight.register_hook(lambda gradient: gradient.clamp(-0.1, 0.1))
        return model

    assert "changes values in Python" in assert_as_by_hand(lambda: Odd(count))
    assert "branches" in assert_as_by_hand(lambda: Odd(lambda _, x: x if x.mean() > 0 else -x))
    assert "hooks" in assert_as_by_hand(hooked)


def check_a_replay_keeps_no_stale_value_and_overwrites_no_kept_gradient():
    def accumulate(model, x):
        total, ones = torch.zeros_like(x), torch.ones(4, device=DEVICE)
        total[:, :2] += (x * 2).t()[1:3].t()  # into a constant, from views of a result
        doubled = x + ones.view(1, 4)
        doubled[:, 0].mul_(torch.tensor(2.0).add_(1))
        return total + doubled * torch.full_like(x, 0.5)

    assert not assert_as_by_hand(lambda: Odd(accumulate))

    def gradients_under(loop):
        model, kept = Odd(lambda _, x: x), []
        optimizer = optim.SGD(model.parameters(), 0.03)
        optimizer.register_step_pre_hook(lambda *_: kept.append(model.weight.grad))
        loop(model, X, Y, optimizer=optimizer, loss=mse, **BRIEFLY)
        return kept

    assert_close(gradients_under(train), gradients_under(by_hand), **CLOSE)


def check_dropout_draws_anew_at_its_rate():
    class Counting(nn.Linear):
        def forward(self, x):
            self.kept += nn.functional.dropout(torch.ones_like(self.kept), 0.3) > 0
            return super().forward(x)

    model = Counting(4, 1)
    model.register_buffer("kept", torch.zeros(9999))
    train(model.to(DEVICE), X, Y, epochs=10, batch_size=7)
    assert_close(model.kept.mean().item(), 70.0, rtol=3e-3, atol=0)
    assert_close(model.kept.var().item(), 21.0, rtol=0.1, atol=0)


def check_memory_stays_level():
    def used_after(n_models):
        for _ in range(n_models):
            train(nn.Linear(4, 40_000, device=DEVICE), X, Y, loss=mse, epochs=1, batch_size=7)
        gc.collect()
        return rss_mb() + (torch.cuda.memory_reserved() / 2**20 if DEVICE == "cuda" else 0)

    before = used_after(10)
    growth = (used_after(200) - before) / 200
    assert growth < 0.15, f"{growth:.2f} MB for each model"


main(globals())
