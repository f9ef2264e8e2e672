"""The peer of `bags.py`: a plain gated attention network in PyTorch, trained one bag at a time.

It follows Ilse, Tomczak and Welling, "Attention-based Deep Multiple Instance Learning", 2018, with
CLAM's default rate and weight decay. It runs in an environment of its own:

    python benchmarks/bags_attention.py TASK.npz RESULT.npz
"""

import sys
import time

import numpy as np
import torch
from torch import nn

HIDDEN, GATES, DROPOUT = 256, 128, 0.25
EPOCHS, RATE, DECAY = 20, 1e-4, 1e-5


class Attention(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.embed = nn.Sequential(nn.Linear(width, HIDDEN), nn.ReLU(), nn.Dropout(DROPOUT))
        self.content, self.gate = nn.Linear(HIDDEN, GATES), nn.Linear(HIDDEN, GATES)
        self.logit, self.classify = nn.Linear(GATES, 1), nn.Linear(HIDDEN, 2)

    def forward(self, tiles: torch.Tensor) -> torch.Tensor:
        hidden = self.embed(tiles)
        logits = self.logit(self.content(hidden).tanh() * self.gate(hidden).sigmoid())
        return self.classify(logits.softmax(0).T @ hidden)


def held_out(bags: list[np.ndarray], labels: np.ndarray, is_test: np.ndarray) -> list[float]:
    """The test bags' probabilities of the second class. Features are scaled by the other bags."""
    training = np.flatnonzero(~is_test)
    seen = np.concatenate([bags[i] for i in training])
    mean, deviation = seen.mean(axis=0), seen.std(axis=0) + 1e-6
    tensors = [torch.tensor(((bag - mean) / deviation).clip(-5, 5)) for bag in bags]
    network, targets = Attention(seen.shape[1]), torch.tensor(labels)[:, None]
    optimiser = torch.optim.Adam(network.parameters(), RATE, weight_decay=DECAY, fused=True)
    for _ in range(EPOCHS):
        for i in training[torch.randperm(len(training))]:
            optimiser.zero_grad()
            nn.functional.cross_entropy(network(tensors[i]), targets[i]).backward()
            optimiser.step()
    with torch.no_grad():
        network.eval()
        return [float(network(tensors[i]).softmax(1)[0, 1]) for i in np.flatnonzero(is_test)]


if __name__ == "__main__":
    torch.manual_seed(0)
    task, start = dict(np.load(sys.argv[1])), time.process_time()
    bags = np.split(task["tiles"], np.cumsum(task["sizes"])[:-1])
    probabilities = np.zeros(len(bags))
    for fold in np.unique(task["fold"]):
        probabilities[task["fold"] == fold] = held_out(bags, task["labels"], task["fold"] == fold)
    np.savez(sys.argv[2], probabilities=probabilities, seconds=time.process_time() - start)
