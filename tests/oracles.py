"""Plain statements of the mathematics, written apart from the package, to check it against."""

import numpy as np
import pytest
from scipy.spatial.distance import cdist


class Cvxpy:
    """Skips a test at its first use of CVXPY, on a Python for which that has no wheels."""

    def __getattr__(self, name):
        return getattr(pytest.importorskip("cvxpy"), name)


cp = Cvxpy()

LOSSES = "lssvm logit l2svm svm asls qr wlssvm wlogit wl2svm wsvm".split()  # noqa: SIM905
PENALTIES = ["grLasso", "grSCAD", "grMCP"]


def sample(n, p, loss="lssvm", seed=0, correlation=0.0):
    """The model of R's manual, with a ±1 response for a weighted loss."""
    rng = np.random.default_rng(seed)
    x = np.sqrt(1 - correlation) * rng.standard_normal((n, p))
    x += np.sqrt(correlation) * rng.standard_normal((n, 1))
    noise = 0.2 * rng.standard_normal(n)
    if loss.startswith("w"):
        return x, np.sign(x[:, 0] + x[:, 1] ** 3 / 3 + noise)
    return x, x[:, 0] / (0.5 + (x[:, 1] + 1) ** 2) + noise


class Objective:
    """Q of docs/method.md. Arrays over rows and machines are n × h."""

    def __init__(self, x, y, loss, lambda_, penalty="grLasso", C=1.0, H=10, gamma=3.7):
        x, y = np.asarray(x, dtype=float), np.asarray(y, dtype=float)[:, None]
        self.n, self.kind = len(x), loss.removeprefix("w")
        self.lambda_, self.penalty, self.C, self.gamma = lambda_, penalty, C, gamma
        self.x = x - x.mean(axis=0)
        self.tau = np.arange(1, H) / H
        self.target = y * np.ones(H - 1)
        self.weight = np.ones_like(self.target)
        if loss.startswith("w"):
            self.weight = np.where(y > 0, 1 - self.tau, self.tau)
        elif loss not in ("asls", "qr"):
            cutoffs = np.maximum(np.quantile(y, self.tau), np.unique(y)[1])
            self.target = np.where(y < cutoffs, 1.0, -1.0)

    def loss(self, f):
        gap, r = 1 - self.target * f, self.target - f
        return self.weight * {
            "lssvm": lambda: gap**2,
            "logit": lambda: np.logaddexp(0, gap - 1),
            "l2svm": lambda: np.maximum(gap, 0) ** 2,
            "svm": lambda: np.maximum(gap, 0),
            "asls": lambda: r**2 * np.where(r >= 0, self.tau, 1 - self.tau),
            "qr": lambda: r * (self.tau - (r < 0)),
        }[self.kind]()  # fmt: skip

    def derivative(self, f):
        gap, r = 1 - self.target * f, self.target - f
        return -self.weight * {
            "lssvm": lambda: 2 * gap * self.target,
            "logit": lambda: self.target * np.exp(-np.logaddexp(0, 1 - gap)),
            "l2svm": lambda: 2 * np.maximum(gap, 0) * self.target,
            "svm": lambda: (gap > 0) * self.target,
            "asls": lambda: 2 * r * np.where(r >= 0, self.tau, 1 - self.tau),
            "qr": lambda: self.tau - (r < 0),
        }[self.kind]()  # fmt: skip

    def penalty_and_slope(self, t):
        lam, gamma = self.lambda_, self.gamma
        if self.penalty == "grLasso":
            return lam * t, np.full_like(t, lam)
        if self.penalty == "grMCP":
            value = np.where(t <= gamma * lam, lam * t - t**2 / (2 * gamma), gamma * lam**2 / 2)
            return value, np.maximum(lam - t / gamma, 0)
        middle = (2 * gamma * lam * t - t**2 - lam**2) / (2 * (gamma - 1))
        value = np.select([t <= lam, t <= gamma * lam], [lam * t, middle], (gamma + 1) * lam**2 / 2)
        return value, np.clip((gamma * lam - t) / (gamma - 1), 0, lam)

    def __call__(self, theta):
        scores = self.x @ theta[1:]
        return (
            scores.var(axis=0, ddof=1).sum()
            + self.C / self.n * self.loss(theta[0] + scores).sum()
            + self.penalty_and_slope(np.linalg.norm(theta[1:], axis=1))[0].sum()
        )

    def convex_problem(self, penalty=None):
        """The CVXPY problem for the lasso or another `penalty`, and a function that reads Θ."""
        slopes = cp.Variable((self.x.shape[1], len(self.tau)))
        intercepts = cp.Variable((1, len(self.tau)))
        scores = self.x @ slopes
        f = scores + np.ones((self.n, 1)) @ intercepts
        gap, r, tau = 1 - cp.multiply(self.target, f), self.target - f, self.weight * self.tau
        root = np.sqrt
        loss = {
            "lssvm": lambda: cp.sum_squares(cp.multiply(root(self.weight), gap)),
            "logit": lambda: cp.sum(cp.multiply(self.weight, cp.logistic(gap - 1))),
            "l2svm": lambda: cp.sum_squares(cp.multiply(root(self.weight), cp.pos(gap))),
            "svm": lambda: cp.sum(cp.multiply(self.weight, cp.pos(gap))),
            "asls": lambda: cp.sum_squares(cp.multiply(root(tau), cp.pos(r)))
            + cp.sum_squares(cp.multiply(root(1 - tau), cp.neg(r))),
            "qr": lambda: cp.sum(cp.multiply(tau, r) + cp.neg(r)),
        }[self.kind]()  # fmt: skip
        factor = np.linalg.qr(self.x, mode="r")
        value = (
            cp.sum_squares(factor @ slopes) / (self.n - 1)
            + self.C / self.n * loss
            + self.lambda_ * (penalty(slopes) if penalty else cp.sum(cp.norm(slopes, axis=1)))
        )
        return cp.Problem(cp.Minimize(value)), lambda: np.vstack([intercepts.value, slopes.value])

    def violation(self, theta, kink=1e-6):
        """The distance from 0 to the subdifferential of Q, in its worst row and relative to λ."""
        scores = self.x @ theta[1:]
        f = theta[0] + scores
        design = np.c_[np.ones(self.n), self.x]
        sizes = np.linalg.norm(theta[1:], axis=1)
        slopes = self.penalty_and_slope(sizes)[1]
        fixed = design.T @ scores * 2 / (self.n - 1)
        fixed[1:] += theta[1:] * (slopes / np.where(sizes > 0, sizes, 1))[:, None]
        slack = np.r_[0, np.where(sizes > 0, 0, self.lambda_)]
        if self.kind not in ("svm", "qr"):
            gradient = fixed + self.C / self.n * design.T @ self.derivative(f)
            return (np.linalg.norm(gradient, axis=1) - slack).max() / self.lambda_
        # A row on the kink may have any derivative between those on its two sides.
        low, high = self.derivative(f - kink), self.derivative(f + kink)
        share = cp.Variable(f.shape, bounds=[0, 1])
        gradient = fixed + self.C / self.n * design.T @ (low + cp.multiply(high - low, share))
        worst = cp.max(cp.norm(gradient / self.lambda_, axis=1) - slack / self.lambda_)
        return cp.Problem(cp.Minimize(worst)).solve("CLARABEL")


def distance_correlation(a, b):
    def centred(points):
        points = np.reshape(points, (len(points), -1))
        distances = cdist(points, points)
        return distances - distances.mean(0) - distances.mean(1)[:, None] + distances.mean()

    a, b = centred(a), centred(b)
    return np.sqrt((a * b).mean() / np.sqrt((a * a).mean() * (b * b).mean()))
