"""Trains a small network for three jitted steps with JAX."""

import sys

import jax
import numpy
from harness import report

type Weights = list[jax.Array]


def loss_of(weights: Weights, inputs: jax.Array, targets: jax.Array) -> jax.Array:
    hidden, output = weights
    return ((jax.numpy.tanh(inputs @ hidden) @ output - targets) ** 2).mean()


def step(weights: Weights, inputs: jax.Array, targets: jax.Array) -> tuple[Weights, jax.Array]:
    loss, gradients = jax.value_and_grad(loss_of)(weights, inputs, targets)
    return [weight - 0.1 * gradient for weight, gradient in zip(weights, gradients, strict=True)], loss


def main() -> int:
    random = numpy.random.default_rng(seed=1)

    def draw(*shape: int) -> jax.Array:
        return jax.device_put(random.standard_normal(shape, dtype=numpy.float32) / 8)

    weights = [draw(64, 128), draw(128, 16)]
    inputs, targets = draw(256, 64), draw(256, 16)
    jitted = jax.jit(step)

    losses = []
    for _ in range(3):
        weights, loss = jitted(weights, inputs, targets)
        losses.append(float(loss))

    finite = all(numpy.isfinite(numpy.asarray(weight)).all() for weight in weights)
    # JAX falls back on the CPU with only a warning.
    return report(jax.default_backend() == "gpu" and finite and losses[-1] < losses[0])


if __name__ == "__main__":
    sys.exit(main())
