"""Trains the small networks that read the encoder's states. The encoder itself is not changed."""

from collections.abc import Iterator, Sequence
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import optax

from personas.crisis.kinds import Kind
from personas.crisis.scorers import DANGER, KINDS, URGENT, by_states
from training.rows import Labels

_NETWORKS, _WIDTH = 3, 128
_EPOCHS, _BATCH, _RATE, _DECAY, _DROPPED = 6, 64, 2e-3, 0.1, 0.2
_LENGTHS = (12, 20, 32, 56, 128)  # batches are padded to one of these, to spare recompiling

Weights = dict[str, Any]


def train_networks(states: Sequence[Any], truth: Labels) -> Weights:
    sample = np.concatenate(states[::7]).astype(np.float32)
    mean, spread = sample.mean(axis=0), sample.std(axis=0)
    networks = [_train(number, states, truth, mean, spread) for number in range(_NETWORKS)]
    for each in networks:  # so that nothing needs scaling when they are used
        each["narrow"] = each["narrow"] / spread[:, None]
        each["narrow_bias"] = each["narrow_bias"] - mean @ each["narrow"]
    return {name: np.stack([each[name] for each in networks]) for name in networks[0]}


def _train(number: int, states: Sequence[Any], truth: Labels, mean: Any, spread: Any) -> Weights:
    chance = np.random.default_rng(number)
    weights = _untrained(chance, len(mean))
    rate = optax.warmup_cosine_decay_schedule(0, _RATE, 50, _EPOCHS * (len(states) // _BATCH))
    optimiser = optax.adamw(rate, weight_decay=_DECAY)
    progress = optimiser.init(weights)

    @jax.jit
    def step(
        weights: Weights, progress: Any, batch: Any, mask: Any, kept: Any, truth: Labels
    ) -> Any:
        inputs = (batch.astype(jnp.float32) - mean) / spread * kept / (1 - _DROPPED)
        slope = jax.grad(lambda each: _loss(by_states(each, inputs, mask, jnp), truth))(weights)
        changes, progress = optimiser.update(slope, progress, weights)
        return optax.apply_updates(weights, changes), progress

    for rows in _batches(chance, np.array([len(each) for each in states])):
        kept = chance.random((_BATCH, 1, len(mean))) > _DROPPED
        its = Labels(*(column[rows] for column in truth))
        weights, progress = step(weights, progress, *_padded([states[i] for i in rows]), kept, its)
    return {name: np.asarray(value) for name, value in weights.items()}


def _loss(scores: Any, truth: Labels) -> Any:
    danger = optax.sigmoid_binary_cross_entropy(scores[:, DANGER], truth.danger)
    urgent = optax.sigmoid_binary_cross_entropy(scores[:, URGENT], truth.urgent)
    kind = optax.softmax_cross_entropy_with_integer_labels(scores[:, KINDS], truth.kind)
    return (danger + (urgent + kind * truth.danger) / 2).mean()


def _untrained(chance: np.random.Generator, inputs: int) -> Weights:
    shapes = {
        "narrow": (inputs, _WIDTH),
        "view": (3 * _WIDTH, _WIDTH),
        "whole": (_WIDTH, _WIDTH),
        "out": (3 * _WIDTH, 2 + len(Kind)),
    }
    weights = {name: chance.normal(0, inputs**-0.5, shape) for name, shape in shapes.items()}
    weights |= {f"{n}_bias": np.zeros((1, shapes[n][1])) for n in ("narrow", "view", "out")}
    return {name: jnp.asarray(value, jnp.float32) for name, value in weights.items()}


def _batches(chance: np.random.Generator, lengths: Any) -> Iterator[Any]:
    """Rows of about one length go together."""
    for _ in range(_EPOCHS):
        order = np.argsort(lengths + 4 * chance.random(len(lengths)))
        yield from chance.permutation(order[len(order) % _BATCH :].reshape(-1, _BATCH))


def _padded(states: Sequence[Any]) -> tuple[Any, Any]:
    length = next(each for each in _LENGTHS if each >= max(map(len, states)))
    batch = np.zeros((len(states), length, states[0].shape[1]), np.float16)
    mask = np.zeros((len(states), length, 1), np.float32)
    for row, each in enumerate(states):
        batch[row, : len(each)], mask[row, : len(each)] = each, 1
    return batch, mask
