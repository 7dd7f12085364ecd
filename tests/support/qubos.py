"""QUBOs as practitioners write them, half of them with constraints as penalties."""

import itertools

import dimod
import exact
import numpy as np

import landscape_pipe as lp


def of_instance(instance):
    """A max-cut or a binary model, with its own energies."""
    edges, weights = instance.arrays["edges"].T, instance.arrays["weights"]
    if instance.kind == "bqm":
        return dimod.BQM.from_numpy_vectors(instance.arrays["fields"], (*edges, weights), 0, "BINARY")
    return dimod.BQM.from_numpy_vectors(
        np.zeros(instance.variables), (*edges, weights / 2), -weights.sum() / 2, "SPIN"
    )


def one_each(model, groups, penalty):
    for group in groups:
        model.add_linear_equality_constraint([(int(k), 1) for k in group], penalty, -1)
    return model


def assignment(flows, distances, penalty):
    n = len(flows)
    cells = np.arange(n * n).reshape(n, n)
    return one_each(dimod.BQM(np.kron(flows, distances), "BINARY"), [*cells, *cells.T], penalty)


def quadratic_assignment(rng, rows=3, columns=4):
    places, n = np.array(list(itertools.product(range(rows), range(columns)))), rows * columns
    flows = np.triu(rng.integers(0, 10, (n, n)) * (rng.random((n, n)) < 0.7), 1)
    distances = np.abs(places[:, None] - places).sum(axis=-1)
    return assignment(flows + flows.T, distances, (flows + flows.T).sum(axis=1).max() * distances.max())


def tour(rng, n=16):
    points = rng.random((n, 2))
    distances = np.rint(100 * np.linalg.norm(points[:, None] - points, axis=-1))
    return assignment(np.roll(np.eye(n), 1, axis=1), distances, distances.max())


def knapsack(rng, n=60):
    weights = rng.integers(5, 50, n)
    values, model = weights + rng.integers(0, 20, n), dimod.BQM("BINARY")
    model.add_linear_from(enumerate(-values))
    slack = [(n + k, 2**k) for k in range(6)]
    model.add_linear_equality_constraint(
        [*enumerate(weights), *slack], values.max(), -int(weights.sum() // 2)
    )
    return model


def colouring(rng, n=120, colours=5):
    edges = np.triu(rng.random((n, n)) < 0.11, 1)
    return one_each(
        dimod.BQM(np.kron(edges, np.eye(colours)), "BINARY"), np.arange(n * colours).reshape(n, -1), 2
    )


def selection(rng, n=200, chosen=40):
    """The most diverse subset of a given size."""
    distances = np.triu(rng.integers(0, 100, (n, n)), 1)
    model = dimod.BQM(-distances, "BINARY")
    model.add_linear_equality_constraint([(k, 1) for k in range(n)], 100 * chosen, -chosen)
    return model


def unconstrained(rng, n=1000, density=0.1):
    return dimod.BQM(np.triu(rng.integers(-100, 101, (n, n)) * (rng.random((n, n)) < density)), "BINARY")


def glass(rng, n=400):
    return dimod.BQM(np.triu(rng.normal(size=(n, n)), 1), "SPIN")


def published(kind, file):
    return lambda _: of_instance(lp.problem(kind, file=exact.DATA / file))


TEN = {
    "quadratic assignment, 12 places": quadratic_assignment,
    "tour of 16 towns": tour,
    "knapsack, 60 items": knapsack,
    "5-colouring of 120 nodes": colouring,
    "40 most diverse of 200": selection,
    "random QUBO, 1,000 bits": unconstrained,
    "SK, 400 spins": glass,
    "bqp250-1": published("bqm", "qubo/bqp250-1.sparse"),
    "G14": published("maxcut", "maxcut/G14.txt"),
    "t2g20_5555": published("maxcut", "maxcut/t2g20_5555"),
}
