"""Fits the network of the judge's closer look. `meaning.chance_of_repeat` is the same forward pass for one pair."""

from collections.abc import Sequence

import numpy

from memadmin.core.judge.meaning import Look

NETWORKS, WORD_UNITS, HIDDEN_UNITS = 3, 16, 32
EPOCHS, BATCH, RATE, PENALTY, DROPOUT = 12, 128, 0.006, 0.003, 0.2


def fit(looks: Sequence[Look], repeats: Sequence[bool], counts: Sequence[float]) -> dict[str, numpy.ndarray]:
    features = numpy.array([list(look.features.values()) for look in looks])
    # A rare flag must not be scaled up until it outweighs the rest.
    mean, spread = features.mean(axis=0), features.std(axis=0).clip(0.2)
    pairs = numpy.c_[numpy.ones(len(looks)), (features - mean) / spread, [look.shift for look in looks]]
    words = numpy.stack([look.words for look in looks], axis=1)
    arrays = [numpy.asarray(values, "float32") for values in (pairs, words, repeats, counts)]
    networks = [_fit_one(*arrays, numpy.random.default_rng(seed)) for seed in range(NETWORKS)]
    layers = zip(("words", "hidden", "output"), map(numpy.stack, zip(*networks, strict=True)), strict=True)
    return {"features": numpy.array(list(looks[0].features)), "mean": mean, "spread": spread, **dict(layers)}


def _fit_one(
    pairs: numpy.ndarray,
    words: numpy.ndarray,
    repeats: numpy.ndarray,
    counts: numpy.ndarray,
    chance: numpy.random.Generator,
) -> list[numpy.ndarray]:
    """By Adam, with an L2 penalty."""
    layers = [
        scale * chance.standard_normal(shape, "float32")
        for shape, scale in (
            ((2, words.shape[-1], WORD_UNITS), 0.05),
            ((pairs.shape[1] + 2 * WORD_UNITS, HIDDEN_UNITS), 0.04),
            (HIDDEN_UNITS, 0.2),
        )
    ]
    speeds, spreads = ([numpy.zeros_like(layer) for layer in layers] for _ in range(2))
    batches = [
        batch
        for _ in range(EPOCHS)
        for batch in numpy.array_split(chance.permutation(len(pairs)), len(pairs) // BATCH)
    ]
    for step, rows in enumerate(batches, 1):
        slopes = _slopes(layers, pairs[rows], words[:, rows], repeats[rows], counts[rows], chance)
        for layer, slope, speed, spread in zip(layers, slopes, speeds, spreads, strict=True):
            slope += PENALTY * layer
            speed += 0.1 * (slope - speed)
            spread += 0.01 * (slope**2 - spread)
            layer -= RATE * (1 - step / len(batches)) * speed / (numpy.sqrt(spread / (1 - 0.99**step)) + 1e-8)
    # Rounded, the unused weights are zero and the file is small.
    return [layer.round(3) for layer in layers]


def _slopes(
    layers: list[numpy.ndarray],
    pairs: numpy.ndarray,
    words: numpy.ndarray,
    repeats: numpy.ndarray,
    counts: numpy.ndarray,
    chance: numpy.random.Generator,
) -> list[numpy.ndarray]:
    """Of the batch's log loss, for each layer."""
    size, flat = len(pairs), words.reshape(2, -1, words.shape[-1])
    units = (flat @ layers[0]).clip(0).reshape(2, size, -1, WORD_UNITS)
    joined = numpy.hstack([pairs, *units.sum(axis=2)])
    kept = (chance.random(joined.shape) > DROPOUT) / numpy.float32(1 - DROPOUT)
    hidden = (joined * kept @ layers[1]).clip(0)
    at_output = ((1 + numpy.tanh(hidden @ layers[2] / 2)) / 2 - repeats) * counts / size
    at_hidden = numpy.outer(at_output, layers[2]) * (hidden > 0)
    at_pooled = (at_hidden @ layers[1].T * kept)[:, -2 * WORD_UNITS :]
    at_units = at_pooled.reshape(size, 2, 1, WORD_UNITS).swapaxes(0, 1) * (units > 0)
    return [
        flat.swapaxes(1, 2) @ at_units.reshape(2, -1, WORD_UNITS),
        (joined * kept).T @ at_hidden,
        hidden.T @ at_output,
    ]
