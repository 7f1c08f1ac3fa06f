"""TabM (Gorishniy, Kotelnikov and Babenko, 2025) trains k predictions apart, and averages them."""

import tabm
from torch import nn


class TabM(nn.Module):
    def __init__(self, n_numbers, cardinalities):
        super().__init__()
        self.net = tabm.TabM.make(
            n_num_features=n_numbers, cat_cardinalities=cardinalities, d_out=1, d_block=128, k=16
        )

    def forward(self, numbers, categories):
        given = (part if part.shape[1] else None for part in (numbers, categories))
        each = self.net(*given).squeeze(2)
        return each if self.training else each.mean(1)


def loss(each, y):
    return (each - y[:, None]).square().mean()
