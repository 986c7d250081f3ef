"""Training steps in PyTorch on a GPU: as most code runs them, and at their best.

Both have bfloat16, `channels_last`, a fused optimizer, and their data and augmentation on the
card. At its best, the loss is compiled and the whole step is replayed as one CUDA graph.
"""

import itertools
from collections.abc import Callable

import torch
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.nn import functional

from speed import torch_pi
from speed.timing import Work

_LABELED, _UNLABELED = 64, 448
_WARM_UP_STEPS = 3


def pi_steps(model: str, x: NDArray, labels: NDArray, steps: int, best: bool) -> Work:
    """The paper's Π step: 100 rows, two shifted and noisy views in one pass, and Adam."""
    network = torch_pi.network(model).cuda()
    optimizer = torch.optim.Adam(network.parameters(), fused=True, capturable=best)
    padded = functional.pad(torch.tensor(x[..., 0]).cuda(), (2, 2, 2, 2))
    targets, side = torch.tensor(labels).long().cuda(), torch.arange(28).cuda()
    w_max = 30 * float((labels >= 0).mean())

    def loss() -> Tensor:
        index = torch.randint(len(padded), (100,), device="cuda").repeat(2)
        rows, columns = torch.randint(5, (2, len(index), 1), device="cuda") + side
        views = padded[index[:, None, None], rows[:, :, None], columns[:, None]] / 255
        logits = _logits(network, (views + 0.15 * torch.randn_like(views)).unsqueeze(1))
        total = functional.cross_entropy(logits, targets[index], ignore_index=-1, reduction="sum")
        return total / len(index) + w_max * functional.mse_loss(*logits.softmax(1).chunk(2))

    return _work(loss, optimizer, steps, best)


def fixmatch_steps(model: str, x: NDArray, labels: NDArray, steps: int, best: bool) -> Work:
    """FixMatch's step on a `wrn_28_` network, with SGD, and without RandAugment or EMA weights.

    The eager step takes all three views through one pass, as USB does. At its best it takes the
    weak views through a pass of their own, without gradients, as ssljax does.
    """
    network = (
        _wide_resnet(width=int(model.rpartition("_")[2]))
        .cuda()
        .to(memory_format=torch.channels_last)
    )
    optimizer = torch.optim.SGD(
        network.parameters(), lr=0.03, momentum=0.9, weight_decay=5e-4, nesterov=True, fused=True
    )
    images, targets = torch.tensor(x).cuda(), torch.tensor(labels).long().cuda().clamp(min=0)

    def loss() -> Tensor:
        index = torch.randint(len(images), (_LABELED + _UNLABELED,), device="cuda")
        trained = images[index].permute(0, 3, 1, 2) / 255
        weak = trained[_LABELED:].flip(3)
        if best:
            with torch.no_grad():
                guesses = _logits(network, weak)
            logits = _logits(network, trained)
        else:
            logits, guesses = _logits(network, torch.cat([trained, weak])).split(len(trained))
        confidence, classes = guesses.detach().softmax(1).max(1)
        errors = functional.cross_entropy(logits[_LABELED:], classes, reduction="none")
        supervised = functional.cross_entropy(logits[:_LABELED], targets[index[:_LABELED]])
        return supervised + (errors * (confidence > 0.95)).mean()

    return _work(loss, optimizer, steps, best)


class _Block(nn.Module):
    def __init__(self, inputs: int, outputs: int, stride: int) -> None:
        super().__init__()
        self.activate = _activation(inputs)
        self.residual = nn.Sequential(
            nn.Conv2d(inputs, outputs, 3, stride, 1, bias=False),
            _activation(outputs),
            nn.Conv2d(outputs, outputs, 3, 1, 1, bias=False),
        )
        self.shortcut = None
        if inputs != outputs:
            self.shortcut = nn.Conv2d(inputs, outputs, 1, stride, bias=False)

    def forward(self, x: Tensor) -> Tensor:
        active = self.activate(x)
        return self.residual(active) + (x if self.shortcut is None else self.shortcut(active))


def _wide_resnet(width: int) -> nn.Module:
    layers: list[nn.Module] = [nn.Conv2d(3, 16, 3, padding=1, bias=False)]
    widths = (16, 16 * width, 32 * width, 64 * width)
    for (inputs, outputs), stride in zip(itertools.pairwise(widths), (1, 2, 2), strict=True):
        layers += [
            _Block(inputs, outputs, stride),
            *(_Block(outputs, outputs, 1) for _ in range(3)),
        ]
    head = [_activation(outputs), nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(outputs, 10)]
    return nn.Sequential(*layers, *head)


def _activation(features: int) -> nn.Module:
    norm = nn.BatchNorm2d(features, eps=1e-3, track_running_stats=False)
    return nn.Sequential(norm, nn.LeakyReLU(0.1, inplace=True))


def _logits(network: nn.Module, images: Tensor) -> Tensor:
    with torch.autocast("cuda", torch.bfloat16, cache_enabled=False):
        return network(images.contiguous(memory_format=torch.channels_last)).float()


def _work(
    loss: Callable[[], Tensor], optimizer: torch.optim.Optimizer, steps: int, best: bool
) -> Work:
    torch.backends.cudnn.benchmark = True
    objective = torch.compile(loss, dynamic=False) if best else loss

    def step() -> None:
        optimizer.zero_grad()
        objective().backward()
        optimizer.step()

    take_step = _as_graph(step) if best else step

    def work() -> int:
        for _ in range(steps):
            take_step()
        torch.cuda.synchronize()
        return steps

    return work


def _as_graph(step: Callable[[], None]) -> Callable[[], None]:
    """Records `step`, after a warm-up on a stream of its own, as recording requires."""
    torch.cuda.synchronize()
    with torch.cuda.stream(torch.cuda.Stream()):
        for _ in range(_WARM_UP_STEPS):
            step()
    torch.cuda.synchronize()
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        step()
    return graph.replay
