from torch import nn

from .layers import Block, Embeddings


class ResNet(nn.Module):
    def __init__(self, n_numbers, cardinalities, width=32):
        super().__init__()
        self.embeddings = Embeddings(cardinalities, width=4)
        self.layers = nn.Sequential(
            nn.Linear(n_numbers + 4 * len(cardinalities), width),
            Block(width, dropout=0.1),
            Block(width, dropout=0.1),
            nn.Linear(width, 1),
        )

    def forward(self, numbers, categories):
        return self.layers(self.embeddings(numbers, categories))
