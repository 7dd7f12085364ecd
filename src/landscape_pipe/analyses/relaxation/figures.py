"""Figures, tables and findings of relaxation."""

import json

import numpy as np
import pandas as pd
import xarray as xr
from matplotlib import colormaps
from matplotlib.figure import Figure

from landscape_pipe.analyses.relaxation.dataset import COEFFICIENTS
from landscape_pipe.analyses.relaxation.decay import FLOOR, NOT_WALKED, ONE_RUN
from landscape_pipe.report import style
from landscape_pipe.report.chapter import Chapter, Table
from landscape_pipe.report.style import measured, number

RULES = {
    "given": "The given cutoffs",
    "slowdown": "While τ ≤ 4/3 τ(∞)",
    "scatter": "While τ scatters in proportion",
}
FITS = ["cutoff", "prefactor", "prefactor_err", "barrier", "barrier_err", "fit_reason"]
FITS += ["slow_barrier", "slow_barrier_err", "slow_fit_reason"]


def _largest(result: xr.Dataset) -> xr.Dataset:
    return result.isel(system=int(np.argmax(result["variables"].values)))


def correlation(result: xr.Dataset) -> Figure:
    """Energy autocorrelation of the largest system. τ comes from the part above the grey line;
    dotted curves have none."""
    figure, one = Figure(), _largest(result)
    axes, sweeps = figure.subplots(), one["lag"].values / int(one["variables"])
    walked = np.flatnonzero(np.isfinite(one["correlation"].values[:, 1]))
    if not style.say_if_empty(axes, walked):
        shown = walked[
            np.unique(np.rint(len(walked) * (1 - np.linspace(1, 0, 7) ** 2)).clip(0, len(walked) - 1)).astype(
                int
            )
        ]
        for t, colour in zip(shown, colormaps["plasma"](np.linspace(0.85, 0, len(shown))), strict=True):
            r, line = one["correlation"].values[t], "-" if np.isfinite(one["tau"][t]) else ":"
            decaying = np.minimum.accumulate(r) > FLOOR / 10
            label = f"$T$ = {number(one['temperature'][t], 3)}"
            axes.plot(sweeps[decaying], r[decaying], line, color=colour, label=label)
        tau = np.nan_to_num(one["tau"].max(), nan=5 * int(one["variables"])) / int(one["variables"])
        axes.axhline(FLOOR, color="0.7", linewidth=0.6)
        axes.set(yscale="log", ylim=(FLOOR / 3, 1), xlim=(0, 3.5 * tau))
    axes.set(xlabel="Lag $t/N$", ylabel="$R(t)$")
    axes.text(0.96, 0.96, style.literal(one["name"].item()), ha="right", va="top", transform=axes.transAxes)
    style.legend(axes)
    return figure


def arrhenius(result: xr.Dataset) -> Figure:
    """τ of the energy's early decay against inverse temperature. Lines are fitted to the filled points."""
    figure = Figure()
    axes, beta = figure.subplots(), 1 / result["temperature"].values
    if not style.say_if_empty(axes, result["tau"].values):
        for s, colour in enumerate(style.colours(min(result.sizes["system"], style.MOST_CURVES))):
            one = result.isel(system=s)
            n, fitted = int(one["variables"]), one["fitted"].values
            tau, error = one["tau"].values / n, one["tau_err"].values / n
            for part, face, label in (
                (fitted, colour, style.literal(one["name"].item())),
                (~fitted, "white", None),
            ):
                axes.errorbar(
                    beta[part], tau[part], error[part], fmt="o", color=colour, mfc=face, label=label, lw=0.8
                )
            line = float(one["prefactor"]) / n * np.exp(float(one["barrier"]) * beta[fitted])
            axes.plot(beta[fitted], line, color=colour, linewidth=0.8)
        axes.set(yscale="log")
        style.log_ticks(axes.yaxis)
    axes.set(xlabel="$1/T$", ylabel="$\\tau/N$")
    style.legend(axes)
    return figure


def slow_mode(result: xr.Dataset) -> Figure | None:
    """The time of the state's slowest mode (points), and for comparison that of the energy (dotted).
    Lines have the slope of the slow barrier."""
    if result["slow_tau"].isnull().all():
        return None
    figure = Figure()
    axes, beta = figure.subplots(), 1 / result["temperature"].values
    for s, colour in enumerate(style.colours(min(result.sizes["system"], style.MOST_CURVES))):
        one = result.isel(system=s)
        tau, error, early = (
            one[k].values / int(one["variables"]) for k in ("slow_tau", "slow_tau_err", "tau")
        )
        axes.errorbar(
            beta, tau, error, fmt="o", color=colour, label=style.literal(one["name"].item()), lw=0.8
        )
        axes.plot(beta[np.isfinite(early)], early[np.isfinite(early)], ":", color=colour)
        if len(last := np.flatnonzero(np.isfinite(tau))[-3:]):
            rise = float(one["slow_barrier"]) * (beta[last] - beta[last[-1]])
            axes.plot(beta[last], tau[last[-1]] * np.exp(rise), color=colour, linewidth=0.8)
    axes.set(xlabel="$1/T$", ylabel="$\\tau/N$", yscale="log")
    style.log_ticks(axes.yaxis)
    style.legend(axes)
    return figure


def scaling(result: xr.Dataset) -> Figure | None:
    """The Arrhenius parameters against inverse size. The lines are c1 + c2/N and c3 + c4/N."""
    if len(set(result["variables"].values)) < 2:
        return None
    figure, n = Figure(), result["variables"].values
    top, bottom = figure.subplots(2, sharex=True)
    x = np.array([0, 1.05 / n.min()])
    for axes, name, per, (a, b) in (
        (top, "prefactor", n, ("c1", "c2")),
        (bottom, "barrier", 1, ("c3", "c4")),
    ):
        axes.errorbar(1 / n, result[name] / per, result[f"{name}_err"] / per, fmt="o", color=style.PALETTE[0])
        if a in result:
            axes.plot(x, float(result[a]) + float(result[b]) * x, color=style.PALETTE[1], linewidth=0.8)
    top.set(ylabel="Prefactor / $N$")
    bottom.set(xlabel="$1/N$", ylabel="Barrier, early decay", xlim=x)
    bottom.locator_params(axis="x", nbins=4)
    return figure


def _tables(result: xr.Dataset) -> dict[str, pd.DataFrame]:
    columns = ["tau", "tau_err", "r_squared", "fitted", "reason", "slow_tau", "slow_tau_err", "slow_reason"]
    times = result[columns].to_dataframe(["system", "temperature"]).reset_index()
    made = {
        "relaxation_times": times[["name", "size", "temperature", *columns]],
        "arrhenius": result[FITS].to_dataframe()[["name", "size", *FITS]],
    }
    made["size_scaling"] = pd.DataFrame()
    if "c1" in result:
        made["size_scaling"] = (
            result[["rule_coefficients", "rule_coefficients_err"]].to_dataframe().reset_index()
        )
    return made


def _row(one: xr.Dataset) -> dict[str, str]:
    return {
        "System": one["name"].item(),
        "Barrier, early decay": measured(one["barrier"], one["barrier_err"]),
        "Prefactor (proposals)": measured(one["prefactor"], one["prefactor_err"]),
        "Fitted down to T": number(one["cutoff"], 3),
        "Points": str(int(one["fitted"].sum())),
        "τ known down to T": number(one["temperature"].where(one["tau"].notnull()).min(), 3),
        "Barrier, slowest mode": measured(one["slow_barrier"], one["slow_barrier_err"]),
        "known down to T": number(one["temperature"].where(one["slow_tau"].notnull()).min(), 3),
    }


def _overview(result: xr.Dataset) -> Table:
    return [_row(result.isel(system=s)) for s in range(result.sizes["system"])]


def _details(result: xr.Dataset) -> Table:
    """c1 to c4 under each rule for the cutoff, beside any published values."""
    if "c1" not in result:
        return []
    rows, order = [], np.argsort(result["variables"].values)
    options = json.loads(result.attrs["config"])["relaxation"]
    if published := options.get("published"):
        given = options.get("cutoffs", [])
        own = {c: " ± ".join(map(number, published[c])) for c in COEFFICIENTS}
        cutoffs = ", ".join(number(given[k % len(given)], 3) for k in order if given)
        rows.append({"Fit": published["source"], **own, "Cutoffs, by rising size": cutoffs})
    for rule in result["rule"].values:
        one = result.sel(rule=rule)
        own = dict(
            zip(
                COEFFICIENTS,
                map(measured, one["rule_coefficients"], one["rule_coefficients_err"]),
                strict=True,
            )
        )
        cutoffs = ", ".join(number(cutoff, 3) for cutoff in one["rule_cutoff"].values[order])
        rows.append({"Fit": RULES[rule], **own, "Cutoffs, by rising size": cutoffs})
    return rows


def _findings(result: xr.Dataset) -> list[str]:
    row = _row(_largest(result))
    early, slow = row["Barrier, early decay"], row["Barrier, slowest mode"]
    found = [
        f"For {row['System']} the energy's early decay has "
        + (
            f"no Arrhenius fit: {_largest(result)['fit_reason'].item()}."
            if early == "–"
            else f"a barrier of {early}, down to T = {row['Fitted down to T']}."
        )
    ]
    if slow != "–":
        found.append(
            f"The slowest mode, which sets the time to equilibrium, has {slow} "
            f"near T = {row['known down to T']}."
        )
    if "c1" in result and np.isfinite(result["c1"]):
        values = ", ".join(f"{c} = {measured(result[c], result[f'{c}_err'])}" for c in COEFFICIENTS)
        found.append(
            f"Over all sizes, the early decay has τ/N = (c1 + c2/N) exp((c3 + c4/N)/T) with {values}."
        )
    return found


def _caveats(result: xr.Dataset) -> list[str]:
    reasons, notes = result["reason"].values, []
    if ONE_RUN in reasons:
        notes.append(f"Errors are withheld: {ONE_RUN}.")
    for what, own in (("τ of the early decay", reasons), ("The slow τ", result["slow_reason"].values)):
        causes = np.char.partition(np.array(own.tolist()), ";")[..., 0]
        for cause in sorted(set(causes.ravel()) - {"", NOT_WALKED, ONE_RUN}):
            t, system = np.argwhere((causes == cause).T)[0]
            count, hottest = (causes == cause).sum(), number(result["temperature"][t], 3)
            notes.append(
                f"{what} is withheld at {count} point{'s' * int(count > 1)}, the warmest at T = {hottest} "
                f"for {result['name'].values[system]}: {own[system, t]}."
            )
    return notes


CHAPTER = Chapter(
    "Relaxation",
    (correlation, arrhenius, slow_mode, scaling),
    _tables,
    _findings,
    _caveats,
    (_overview, _details),
)
