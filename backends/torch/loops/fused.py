"""Adam's or SGD's update as one kernel for each group, on the optimiser's own state."""

from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor, optim
from torch.optim import optimizer as hooks

Gradients = Sequence[Tensor | None]  # in the order of the optimiser's weights

_FLOATS = (torch.float32, torch.float64)


def _is_plain(optimizer: Any) -> bool:
    """Whether `step` does nothing but the update. A scheduler wraps it only to count its calls."""
    step = vars(optimizer).get("step")
    is_own = step is None or getattr(step, "_wrapped_by_lr_sched", False)
    before = optimizer._optimizer_step_pre_hooks or hooks._global_optimizer_pre_hooks
    after = optimizer._optimizer_step_post_hooks or hooks._global_optimizer_post_hooks
    return (
        type(optimizer) in (optim.Adam, optim.AdamW, optim.SGD) and is_own and not (before or after)
    )


def _fits(tensor: Tensor | None) -> bool:
    """The kernels walk memory in order, whatever a tensor's layout."""
    if tensor is None or tensor.is_sparse or not (tensor.is_cpu or tensor.is_cuda):
        return False
    return tensor.dtype in _FLOATS and tensor.is_contiguous()


class FusedUpdate:
    """For gradients that are absent in the same places. It serves until `close`."""

    def __init__(self) -> None:
        self._groups: list[tuple[list[int], Callable[[list[Any]], None]]] = []
        self._counts: list[Tensor] = []
        self._n_steps = 0

    @classmethod
    def of(cls, optimizer: Any, gradients: Gradients) -> "FusedUpdate | None":
        """None where only the optimiser's own `step` will do, as it must for the first."""
        if not _is_plain(optimizer):
            return None
        update, places = cls(), iter(range(len(gradients)))
        for group in optimizer.param_groups:
            numbered = zip(group["params"], places, strict=False)
            used = {place: weight for weight, place in numbered if gradients[place] is not None}
            if not all(_fits(gradients[place]) for place in used):
                return None
            if used:
                if not (kernel := update._kernel(optimizer, group, list(used.values()))):
                    return None
                update._groups.append((list(used), kernel))
        return update

    def _kernel(self, optimizer: Any, group: Any, weights: list[Tensor]) -> Any:
        states = [optimizer.state.get(weight, {}) for weight in weights]
        is_sgd, weights = type(optimizer) is optim.SGD, [weight.detach() for weight in weights]
        if is_sgd:
            names = ["momentum_buffer"] if group["momentum"] else []
        else:
            names = ["exp_avg", "exp_avg_sq", *(["max_exp_avg_sq"] if group["amsgrad"] else [])]
        moments = [[state.get(name) for state in states] for name in names]
        if not all(map(_fits, [*weights, *(moment for each in moments for moment in each)])):
            return None
        if len({(weight.device, weight.dtype) for weight in weights}) > 1:
            return None

        def settings() -> dict[str, Any]:
            """A scheduler may change them at any step."""
            return {
                "lr": float(group["lr"]),
                "weight_decay": group["weight_decay"],
                "maximize": group["maximize"],
            }

        if is_sgd:
            return lambda gradients: torch._fused_sgd_(
                weights,
                gradients,
                moments[0] if moments else [],
                **{name: group[name] for name in ("momentum", "dampening", "nesterov")},
                **settings(),
                is_first_step=False,
            )
        if len(steps := {float(state["step"]) for state in states}) > 1:
            return None
        self._counts += [state["step"] for state in states]
        count = torch.full((), steps.pop(), dtype=torch.float32, device=weights[0].device)
        one, counts, moments = torch.ones_like(count), [count] * len(weights), [*moments, []][:3]
        decoupled = type(optimizer) is optim.AdamW or group.get("decoupled_weight_decay")
        kernel = torch._fused_adamw_ if decoupled else torch._fused_adam_

        def adam(gradients: list[Tensor]) -> None:
            count.add_(one)
            beta1, beta2 = group["betas"]
            own = {"beta1": beta1, "beta2": beta2, "eps": group["eps"], "amsgrad": group["amsgrad"]}
            kernel(weights, gradients, *moments, counts, **own, **settings())

        return adam

    def step(self, gradients: Gradients) -> None:
        self._n_steps += 1
        for places, kernel in self._groups:
            kernel([gradients[place] for place in places])

    def close(self) -> None:
        """Brings the optimiser's counts of steps up to date."""
        if self._counts:
            torch._foreach_add_(self._counts, self._n_steps)
