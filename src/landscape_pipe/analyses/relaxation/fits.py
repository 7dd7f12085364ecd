"""The Arrhenius fit of each system under each rule for the cutoff, and c1 to c4 over all systems.

`arrhenius` has the formulas. The rules are "given" (the user's cutoff), "slowdown" and "scatter".
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from landscape_pipe.analyses.relaxation import arrhenius
from landscape_pipe.analyses.relaxation.arrhenius import Arrhenius
from landscape_pipe.analyses.relaxation.decay import ONE_RUN
from landscape_pipe.core.schema import Row

COEFFICIENTS = ["c1", "c2", "c3", "c4"]
FEWEST_SIZES = 3  # two for a line against 1/N, and one more for the scatter about it

FEW_TEMPERATURES = "fewer than two temperatures above the cutoff have a relaxation time"
FEW_SIZES = "fewer than three sizes have an Arrhenius fit"


@dataclass(frozen=True)
class SystemFit:
    """The first pass for one system under one rule."""

    parameters: Arrhenius
    statistical_errors: Arrhenius
    varied: list[Arrhenius]
    """The parameters under a higher and a lower cutoff."""
    temperatures: np.ndarray
    """Those that the fit uses; none if it failed."""
    cutoff: float
    reason: str
    """Why the parameters or their errors are NaN."""

    def row(self, temperatures: np.ndarray) -> Row:
        """Give the fit as variables of `relaxation.zarr`.

        Args:
            temperatures: All that the store has.

        Returns:
            The variables of this system. Their errors include the variation of the cutoff.
        """
        prefactor_err, barrier_err = arrhenius.with_variation(
            np.array(self.parameters), np.array(self.statistical_errors), np.array(self.varied)
        )
        return {
            "fitted": np.isin(temperatures, self.temperatures),
            "cutoff": self.cutoff,
            "prefactor": self.parameters.prefactor,
            "prefactor_err": prefactor_err,
            "barrier": self.parameters.barrier,
            "barrier_err": barrier_err,
            "fit_reason": self.reason,
        }


def fit_system(temperatures: np.ndarray, taus: np.ndarray, cutoff: float, smooth: bool) -> SystemFit:
    """Make the first pass for one system.

    Args:
        temperatures: At which it was walked, in falling order.
        taus: Over (independent sample, temperature).
        cutoff: The temperature down to which the fit goes.
        smooth: Whether the cutoff lies between two points; see `arrhenius.window`.

    Returns:
        The fit.
    """
    weights = arrhenius.window(temperatures, taus.mean(axis=0), cutoff, smooth)
    parameters, errors = arrhenius.first_pass(temperatures, taus, weights)
    varied = arrhenius.under_varied_cutoffs(temperatures, taus, cutoff)
    if not np.isfinite(parameters.barrier):
        return SystemFit(parameters, errors, varied, np.zeros(0), np.nan, FEW_TEMPERATURES)
    used = temperatures[weights > 0]
    reason = ONE_RUN if len(taus) == 1 else ""
    return SystemFit(parameters, errors, varied, used, cutoff if smooth else used.min(), reason)


def size_scaling(sizes: np.ndarray, fits_by_rule: dict[str, list[SystemFit]]) -> Row:
    """Make the second pass under each rule.

    Args:
        sizes: N of each system.
        fits_by_rule: The first pass of each system. The first rule is the one in force.

    Returns:
        c1 to c4 and their relatives in `relaxation.zarr`; nothing if there are too few sizes.
    """
    if len(set(sizes)) < FEWEST_SIZES:
        return {}
    values, errors = zip(*(_coefficients(sizes, fits) for fits in fits_by_rule.values()), strict=True)
    row: Row = {
        "rule": list(fits_by_rule),
        "coefficient": COEFFICIENTS,
        "rule_cutoff": np.array([[fit.cutoff for fit in fits] for fits in fits_by_rule.values()]),
        "rule_coefficients": np.array(values),
        "rule_coefficients_err": np.array(errors),
    }
    in_force = 0
    for name, value, error in zip(COEFFICIENTS, values[in_force], errors[in_force], strict=True):
        row[name] = value
        row[f"{name}_err"] = error
    row["scaling_reason"] = FEW_SIZES if np.isnan(row["c1"]) else ""
    return row


def _coefficients(sizes: np.ndarray, fits: list[SystemFit]) -> tuple[np.ndarray, np.ndarray]:
    """c1 to c4 under one rule, and their errors. The cutoffs of all sizes are varied together."""
    sizes = sizes[[not np.isnan(fit.parameters.barrier) for fit in fits]]
    fits = [fit for fit in fits if not np.isnan(fit.parameters.barrier)]
    if len(set(sizes)) < FEWEST_SIZES:
        return np.full(len(COEFFICIENTS), np.nan), np.full(len(COEFFICIENTS), np.nan)
    statistical = [fit.statistical_errors for fit in fits]
    values, errors = _second_pass(sizes, [fit.parameters for fit in fits], statistical)

    varied = []
    for under_one_cutoff in zip(*(fit.varied for fit in fits), strict=True):
        parameters = [
            fit.parameters if np.isnan(other.barrier) else other  # where too few temperatures are left
            for fit, other in zip(fits, under_one_cutoff, strict=True)
        ]
        other_values, _ = _second_pass(sizes, parameters, statistical)
        varied.append(other_values)
    return values, arrhenius.with_variation(values, errors, np.array(varied))


def _second_pass(
    sizes: np.ndarray, parameters: Sequence[Arrhenius], errors: Sequence[Arrhenius]
) -> tuple[np.ndarray, np.ndarray]:
    """c1 to c4 and their errors, from prefactor / N = c1 + c2 / N and barrier = c3 + c4 / N."""
    prefactors, barriers = np.array(parameters).T
    prefactor_errors, barrier_errors = np.array(errors).T
    c1_c2, c1_c2_errors = arrhenius.second_pass(sizes, prefactors / sizes, prefactor_errors / sizes)
    c3_c4, c3_c4_errors = arrhenius.second_pass(sizes, barriers, barrier_errors)
    return np.append(c1_c2, c3_c4), np.append(c1_c2_errors, c3_c4_errors)
