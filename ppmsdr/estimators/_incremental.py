"""ppm_stream as a transformer."""

from dataclasses import KW_ONLY, dataclass
from typing import Any

import numpy as np
from sklearn.utils.validation import check_is_fitted

from .._help import documented
from .._input.arguments import integer
from .._input.call import Call
from .._input.data import Inputs
from .._stream.fit import Pending, PPMStream, SolvedStream, StreamPlan, ppm_stream, read_batches
from .._stream.moments import Moments
from .._types import Floats, Mask
from ._base import Selecting


@documented
@dataclass(eq=False, repr=False)
class IncrementalPrincipalMachine(Selecting, home="ppmsdr.estimators"):
    """A least-squares principal machine that is fitted batch by batch.

    This is `ppmsdr.ppm_stream` as a transformer. ``partial_fit`` only adds to its sums. The
    machines are solved when a result is next read.

    Parameters
    ----------
    {n_components}
    alpha : float, optional
        The strength λ of the penalty. If it is left out, cross-validation chooses it.
    {cutoffs}
    loss : {"lssvm", "wlssvm"}, default="lssvm"
        The first cuts y at its quantiles, and the second weighs two classes.
    response : {"auto", "classes", "continuous"}, default="auto"
        What y holds. "auto" reads numbers as numbers, since no one batch shows what they are.
    {penalty} {H} {C} {gamma} {tol} {group}
    penalty_factor : a number for each column, or a mapping from some names, optional
        Multiplies λ, after rescaling to a mean of 1 as in glmnet. 0 keeps a predictor in, and an
        omitted name gets 1.
    l1_ratio : float, default=1
        Below 1 an elastic net, in which the penalty gets this share of λ and a ridge the rest. Use
        it for collinear data.

    Attributes
    ----------
    result_ : PPMStream
        The whole result.
    components_ : array, directions × columns
        The directions, which are orthonormal for standardised columns. The output is
        ``(X - mean_) @ components_.T``.
    {fit.n_components_} {fit.support_} {fit.mean_} {fit.alpha_}
    n_samples_seen_ : int
        The number of rows so far.
    {fit.n_features_in_} {fit.feature_names_in_}

    Examples
    --------
    >>> from ppmsdr import load_boston
    >>> from ppmsdr.estimators import IncrementalPrincipalMachine
    >>> X = load_boston()
    >>> y = X.pop("medv")
    >>> machine = IncrementalPrincipalMachine(1, alpha=1.0)
    >>> for rows in (slice(250), slice(250, None)):
    ...     _ = machine.partial_fit(X[rows], y[rows])
    >>> list(X.columns[machine.get_support()])
    ['rm', 'tax', 'ptratio', 'lstat']
    """

    n_components: int = 2
    _: KW_ONLY
    alpha: float | None = None
    cutoffs: Any = None
    loss: str = "lssvm"
    response: str = "auto"
    penalty: str = "grSCAD"
    H: int = 10
    C: float = 1.0
    gamma: float = 3.7
    tol: float | None = None
    group: Any = None
    penalty_factor: Any = None
    l1_ratio: float = 1.0

    _function = ppm_stream

    def fit(self, X: Any, y: Any) -> Any:
        """Forget any earlier batches, and fit these rows.

        Parameters
        ----------
        {X} {y}

        Returns
        -------
        object
            The fitted estimator.
        """
        with self._fitting(X, y) as call:
            self._add(call, earlier=None)
            self._solve()  # Unlike a partial fit, this raises its errors at once.
        return self

    def partial_fit(self, X: Any, y: Any) -> Any:
        """Add a batch. A bad one raises an error and changes nothing.

        Parameters
        ----------
        {X} {y}

        Returns
        -------
        object
            The fitted estimator.
        """
        if hasattr(self, "n_samples_seen_"):
            self._add(self._call(self._validated(X, reset=False), y), self._stream.moments)
            return self
        with self._fitting(X, y, min_rows=1) as call:
            self._add(call, earlier=None)
        return self

    def _add(self, call: Call, earlier: Moments | None) -> None:
        """Add the call's rows to the moments of any earlier batches."""
        d = integer("n_components", self.n_components, 1)
        options = self.get_params() | {"lambda_": self.alpha}
        if earlier is not None:
            self._require_same_bins(options)
        inputs = call.options(Inputs)
        moments = read_batches([(inputs.x, inputs.y)], None, StreamPlan(options), earlier)
        self._stream: Pending = Pending(moments, options, d)
        self._columns = moments.columns
        self.n_samples_seen_ = moments.n

    def _require_same_bins(self, options: dict[str, Any]) -> None:
        """Refuse new values of the options that decide how y is binned in the moments."""
        for name in ("cutoffs", "loss", "response"):
            if not np.array_equal(options[name], self._stream.options[name]):
                raise ValueError(
                    "cutoffs, loss and response cannot change between batches. "
                    "Call fit to start again."
                )

    def _solve(self) -> SolvedStream:
        """Solve the machines for the batches so far, unless that has been done."""
        check_is_fitted(self)
        return self._stream.solved

    # The fitted attributes are properties, so that a run of partial fits solves nothing.

    @property
    def result_(self) -> PPMStream:
        return self._solve().result

    @property
    def alpha_(self) -> float:
        return self.result_.lambda_

    @property
    def support_(self) -> Mask:
        return self._solve().reduction.preparation.support

    @property
    def mean_(self) -> Floats:
        return self._solve().reduction.preparation.mean

    @property
    def components_(self) -> Floats:
        return self._solve().reduction.components

    @property
    def n_components_(self) -> int:
        return len(self.components_)

    @property
    def _n_features_out(self) -> int:
        return self.n_components_

    def transform(self, X: Any) -> Floats:
        """Project rows on the directions.

        Parameters
        ----------
        {X}

        Returns
        -------
        array, rows × directions
            The scores.
        """
        return self._solve().reduction(self._new_rows(X))
