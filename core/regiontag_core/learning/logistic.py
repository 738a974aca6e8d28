"""Logistic regression that stays at its prior until the data say otherwise."""

import numpy as np


def sigmoid(logits: np.ndarray) -> np.ndarray:
    return 0.5 + 0.5 * np.tanh(0.5 * logits)


def fit_logistic(
    features: np.ndarray,
    right: np.ndarray,
    prior: np.ndarray,
    firmness: np.ndarray,
    offset: np.ndarray | float = 0.0,
    counts: np.ndarray | float = 1.0,
) -> np.ndarray:
    """The (f,) weights w that best predict `right` (n,) as sigmoid(`features` (n, f) · w + offset).

    Newton's method on the log loss + ½ Σ firmness (w − prior)², in which each row `counts` so many times.
    """

    def loss(weights: np.ndarray) -> float:
        logits = features @ weights + offset
        return (counts * (np.logaddexp(0, logits) - right * logits)).sum() + 0.5 * firmness @ (
            weights - prior
        ) ** 2

    weights, least = prior, loss(prior)
    while True:
        predicted = sigmoid(features @ weights + offset)
        slope = features.T @ (counts * (predicted - right)) + firmness * (weights - prior)
        curvature = (features.T * (counts * predicted * (1 - predicted))) @ features + np.diag(firmness)
        step = np.linalg.solve(curvature, slope)
        # A full step overshoots where the prior is confidently wrong.
        while (gain := slope @ step) > 1e-4 and (reached := loss(weights - step)) >= least:
            step = step / 2
        if not gain > 1e-4:
            return weights
        weights, least = weights - step, reached
