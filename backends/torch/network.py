"""A built-in network as an ordinary PyTorch model, and the optimiser and loss of any settings."""

from typing import Any

import torch
from torch import nn
from torch.nn import functional

from backends.models import BETA_1, BETA_2, LoopModel, Network
from backends.torch.loops.epochs import Loss

_ACTIVATIONS = {"relu": nn.ReLU, "tanh": nn.Tanh, "sigmoid": nn.Sigmoid}


def build(network: Network, n_features: int) -> Any:
    layers = []
    for inputs, outputs in network.layers(n_features):
        layers += [nn.Linear(inputs, outputs), _ACTIVATIONS[network.activation]()]
        layers += [nn.Dropout(network.dropout)] if network.dropout else []
    return nn.Sequential(*layers[: -2 if network.dropout else -1])


def loss_of(settings: LoopModel) -> Loss:
    named = {"absolute": functional.l1_loss, "huber": functional.huber_loss}
    loss: Loss = named.get(settings.loss, functional.mse_loss)
    scale = settings.loss_scale
    return loss if scale == 1 else lambda predicted, y: loss(predicted, y) * scale


def optimizer_of(settings: LoopModel, model: Any) -> Any:
    shared = {"lr": settings.learning_rate, "weight_decay": settings.weight_decay}
    if settings.optimizer == "sgd":
        return torch.optim.SGD(model.parameters(), momentum=settings.momentum, **shared)
    adam = torch.optim.AdamW if settings.optimizer == "adamw" else torch.optim.Adam
    return adam(model.parameters(), betas=(BETA_1, BETA_2), eps=settings.epsilon, **shared)
