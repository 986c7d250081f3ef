"""The paper's Π step in PyTorch, with the settings that make it fastest on a CPU."""

import math
from collections.abc import Iterator

import torch
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.nn import functional

from speed.timing import Work

MODES = ("eager", "oneDNN", "compiled")
_BATCH = 100


class OneDNNLinear(nn.Linear):
    """PyTorch multiplies with MKL, which reaches half of oneDNN's rate on AMD's processors."""

    def forward(self, x: Tensor) -> Tensor:
        return functional.linear(x.to_mkldnn(), self.weight, self.bias).to_dense()


def network(name: str, linear: type[nn.Linear] = nn.Linear) -> nn.Module:
    if name == "mlp":
        hidden = [linear(784, 256), nn.ReLU(inplace=True), nn.Dropout()]
        hidden += [linear(256, 256), nn.ReLU(inplace=True), nn.Dropout()]
        hidden += [linear(256, 256), nn.ReLU(inplace=True)]
        return nn.Sequential(nn.Flatten(), *hidden, nn.Linear(256, 10))
    # Pooling before the ReLU gives the same result from a quarter of the values.
    trunk = [nn.Conv2d(1, 32, 3, padding=1), nn.MaxPool2d(2), nn.ReLU(inplace=True)]
    trunk += [nn.Conv2d(32, 64, 3, padding=1), nn.MaxPool2d(2), nn.ReLU(inplace=True)]
    head = [linear(3136, 128), nn.ReLU(inplace=True), nn.Dropout(), nn.Linear(128, 10)]
    return nn.Sequential(*trunk, nn.Flatten(), *head).to(memory_format=torch.channels_last)


def pi_steps(model: str, x: NDArray, labels: NDArray, steps: int, mode: str) -> Work:
    """Shuffled batches, two shifted and noisy views in one pass, both losses, and fused Adam."""
    module = network(model, OneDNNLinear if mode == "oneDNN" else nn.Linear)
    optimizer = torch.optim.Adam(module.parameters(), fused=True)
    padded = functional.pad(torch.tensor(x[..., 0]), (2, 2, 2, 2))
    windows = padded.unfold(1, 28, 1).unfold(2, 28, 1)
    targets = torch.tensor(labels).long()
    w_max = 30 * float((labels >= 0).mean())

    def objective(views: Tensor, y: Tensor, w: Tensor) -> Tensor:
        inputs = torch.add(views / 255, torch.randn(views.shape), alpha=0.15).unsqueeze(1)
        logits = module(inputs.contiguous(memory_format=torch.channels_last))
        supervised = functional.cross_entropy(logits, y, ignore_index=-1, reduction="sum")
        return supervised / len(y) + w * functional.mse_loss(*logits.softmax(1).chunk(2))

    # The compiler's own random numbers take longer than all the rest of the MLP's step.
    options = {"fallback_random": True}
    loss = torch.compile(objective, options=options) if mode == "compiled" else objective

    def batches() -> Iterator[Tensor]:
        while True:
            yield from torch.randperm(len(x))[: len(x) // _BATCH * _BATCH].split(_BATCH)

    stream = enumerate(batches())

    def work() -> int:
        for _ in range(steps):
            step, index = next(stream)
            ramp = math.exp(-5 * (1 - min(step / 48_000, 1)) ** 2)
            optimizer.param_groups[0]["lr"] = 1e-3 * ramp
            index = index.repeat(2)
            rows, columns = torch.randint(5, (2, len(index)))
            views = windows[index, rows, columns]
            optimizer.zero_grad()
            loss(views, targets[index], torch.tensor(ramp * w_max)).backward()
            optimizer.step()
        return steps

    return work
