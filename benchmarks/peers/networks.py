"""PyTorch networks, trained by fused Adam. A text is a sum of embeddings, which is quicker than one-hot columns."""

import torch
from torch import nn

from peers.reading import places

BATCH, RATE = 256, 0.003


def descend(model, loss, rows, epochs=1, batch=BATCH, rate=RATE):
    """`loss` takes a batch's row numbers."""
    optimizer = torch.optim.Adam(model.parameters(), rate, fused=True)
    for _ in range(epochs):
        for some in torch.randperm(rows).split(batch):
            optimizer.zero_grad()
            loss(some).backward()
            optimizer.step()
    return model


class Classifier(nn.Module):
    """A front that reads the numbers and gives `width` values, then dense layers, whose first takes the texts."""

    threads = True

    def __init__(self, table, width, hidden):
        super().__init__()
        torch.manual_seed(0)
        self.table, self.first, self.last = table, nn.Linear(width, hidden[0]), nn.Linear(hidden[-1], 1)
        self.rest = nn.Sequential(nn.ReLU(True), *([nn.Linear(*hidden), nn.ReLU(True)] if hidden[1:] else []))
        if table.levels:
            self.texts = nn.EmbeddingBag(sum(table.levels), hidden[0], mode="sum")
            nn.init.normal_(self.texts.weight, std=0.1)

    def front(self, numbers):
        return numbers

    def _inputs(self, x):
        numbers = torch.from_numpy(x[:, : self.table.numbers])
        return [numbers, torch.from_numpy(places(self.table, x))] if self.table.levels else [numbers]

    def forward(self, numbers, texts=None):
        sums = self.first(self.front(numbers))
        return self.rest(sums if texts is None else sums + self.texts(texts))

    def fit(self, x, y):
        inputs, y = self._inputs(x), torch.from_numpy(y).float()

        def loss(rows):
            odds = self.last(self(*(each.index_select(0, rows) for each in inputs)))[:, 0]
            return nn.functional.binary_cross_entropy_with_logits(odds, y[rows])

        return descend(self, loss, len(x))

    @torch.inference_mode()
    def transform(self, x):
        return torch.cat([self(*part) for part in zip(*(each.split(4096) for each in self._inputs(x)), strict=True)])

    @torch.inference_mode()
    def predict(self, x):
        return (self.last(self.transform(x))[:, 0] > 0).numpy()


class Perceptrons(Classifier):
    def __init__(self, table):
        super().__init__(table, table.numbers, [64, 32])


class Convolutional(Classifier):
    def __init__(self, table):
        super().__init__(table, 8 * (table.numbers // 2), [32])
        self.filters = nn.Sequential(nn.Conv1d(1, 8, 3, padding=1), nn.MaxPool1d(2), nn.ReLU(True), nn.Flatten())

    def front(self, numbers):
        return self.filters(numbers[:, None])


class Recurrent(Classifier):
    def __init__(self, table):
        super().__init__(table, 16, [32])
        self.gru = nn.GRU(1, 16)

    def front(self, numbers):
        return self.gru(numbers.T[:, :, None])[1][0]


class Autoencoder(nn.Sequential):
    threads = True

    def __init__(self, table):
        torch.manual_seed(0)
        width = table.numbers + sum(table.levels)
        inner = nn.Linear(16, 4), nn.Tanh(), nn.Linear(4, 16), nn.Tanh()
        super().__init__(nn.Linear(width, 16), nn.Tanh(), *inner, nn.Linear(16, width))

    def fit(self, x, _):
        x = torch.from_numpy(x)
        return descend(self, lambda rows: nn.functional.mse_loss(self(some := x.index_select(0, rows)), some), len(x))

    @torch.inference_mode()
    def strangeness(self, x):
        return torch.cat([(self(some) - some).square_().sum(1) for some in torch.from_numpy(x).split(4096)]).numpy()
