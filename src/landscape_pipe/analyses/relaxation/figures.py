"""Figures, tables and findings of relaxation. A figure's docstring is its caption in the report."""

import json
from collections.abc import Iterable

import numpy as np
import pandas as pd
import xarray as xr
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from landscape_pipe.analyses.relaxation.decay import FLOOR, NOT_WALKED, ONE_RUN
from landscape_pipe.analyses.relaxation.fits import COEFFICIENTS
from landscape_pipe.report import ensembles, groups, style
from landscape_pipe.report.chapter import MOST_ROWS, Chapter, Table
from landscape_pipe.report.ensembles import Quantity
from landscape_pipe.report.groups import Group
from landscape_pipe.report.style import measured, number

RULES = {
    "given": "The given cutoffs",
    "slowdown": "While τ ≤ 4/3 τ(∞)",
    "scatter": "While τ scatters in proportion",
}
TIME_COLUMNS = ["tau", "tau_err", "r_squared", "fitted", "reason", "slow_tau", "slow_tau_err", "slow_reason"]
FIT_COLUMNS = [
    *("cutoff", "prefactor", "prefactor_err", "barrier", "barrier_err", "fit_reason"),
    *("slow_barrier", "slow_barrier_err", "slow_fit_reason"),
]
MOST_TEMPERATURES = 7  # curves in the figure of R(t)
SLOPE_POINTS = 3  # the coldest ones, along which the slow barrier is drawn


def _in_sweeps(system: xr.Dataset, name: str) -> np.ndarray:
    """A variable that counts proposals, divided by N."""
    return system[name].values / int(system["variables"])


def correlation(result: xr.Dataset) -> Figure:
    """Energy autocorrelation of the largest system. τ comes from the part above the grey line;
    dotted curves have none."""
    figure = Figure()
    axes = figure.subplots()
    system = groups.largest(result)
    walked = np.flatnonzero(np.isfinite(system["correlation"].isel(lag=1).values))
    if not style.say_if_empty(axes, walked):
        _draw_correlations(axes, system, walked)
    axes.set(xlabel="Lag $t/N$", ylabel="$R(t)$")
    name = style.literal(system["name"].item())
    axes.text(0.96, 0.96, name, ha="right", va="top", transform=axes.transAxes)
    style.legend(axes)
    return figure


def _draw_correlations(axes: Axes, system: xr.Dataset, walked: np.ndarray) -> None:
    """Draw R(t) at some of the walked temperatures: mostly cold ones, since the hot curves coincide."""
    shares = 1 - np.linspace(1, 0, MOST_TEMPERATURES) ** 2
    shown = walked[np.unique(np.rint(len(walked) * shares).clip(0, len(walked) - 1)).astype(int)]
    lags = _in_sweeps(system, "lag")
    for t, colour in zip(shown, colormaps["plasma"](np.linspace(0.85, 0, len(shown))), strict=True):
        r = system["correlation"].values[t]
        decaying = np.minimum.accumulate(r) > FLOOR / 10
        line = "-" if np.isfinite(system["tau"][t]) else ":"
        label = f"$T$ = {number(system['temperature'][t], 3)}"
        axes.plot(lags[decaying], r[decaying], line, color=colour, label=label)
    longest_tau = np.nan_to_num(system["tau"].max() / system["variables"], nan=5)  # in sweeps
    axes.axhline(FLOOR, color="0.7", linewidth=0.6)
    axes.set(yscale="log", ylim=(FLOOR / 3, 1), xlim=(0, 3.5 * longest_tau))


def arrhenius(result: xr.Dataset) -> Figure:
    """τ of the energy's early decay against inverse temperature. Lines are fitted to the filled points.
    Many files are shown by their median, in a band that holds the central 80%."""
    figure = Figure()
    axes = figure.subplots()
    if not style.say_if_empty(axes, result["tau"].values):
        for group in groups.of(result):
            if group.is_pooled:
                _draw_median(axes, result, "tau", group)
            else:
                _draw_arrhenius(axes, result.isel(system=group.rows[0]), group)
        axes.set(yscale="log")
        style.log_ticks(axes.yaxis)
    axes.set(xlabel="$1/T$", ylabel="$\\tau/N$")
    style.legend(axes)
    return figure


def _draw_median(axes: Axes, result: xr.Dataset, name: str, group: Group) -> None:
    """Draw the median of a time over pooled systems, which may each have other temperatures."""
    sweeps = (result[name] / result["variables"]).values[group.rows]
    beta = np.broadcast_to(1 / result["temperature"].values, sweeps.shape)
    rising = np.argsort(beta[0])
    grid, ln_sweeps = ensembles.on_one_grid(beta[:, rising], np.log(sweeps[:, rising]))
    ensembles.median_band(axes, grid, np.exp(ln_sweeps), group)


def _draw_arrhenius(axes: Axes, system: xr.Dataset, group: Group) -> None:
    """Draw one system's τ, with filled points and a line where it was fitted."""
    beta = 1 / system["temperature"].values
    tau = _in_sweeps(system, "tau")
    error = _in_sweeps(system, "tau_err")
    fitted = system["fitted"].values
    name, colour = group.label, group.colour
    axes.errorbar(beta[fitted], tau[fitted], error[fitted], fmt="o", color=colour, label=name, lw=0.8)
    axes.errorbar(beta[~fitted], tau[~fitted], error[~fitted], fmt="o", color=colour, mfc="white", lw=0.8)
    line = _in_sweeps(system, "prefactor") * np.exp(float(system["barrier"]) * beta[fitted])
    axes.plot(beta[fitted], line, color=colour, linewidth=0.8)


def slow_mode(result: xr.Dataset) -> Figure | None:
    """The time of the state's slowest mode (points), and for comparison that of the energy (dotted).
    Lines have the slope of the slow barrier. Many files are shown by their median and the central 80%."""
    if result["slow_tau"].isnull().all():
        return None
    figure = Figure()
    axes = figure.subplots()
    beta = 1 / result["temperature"].values
    for group in groups.of(result):
        if group.is_pooled:
            _draw_median(axes, result, "slow_tau", group)
            continue
        system, colour = result.isel(system=group.rows[0]), group.colour
        tau = _in_sweeps(system, "slow_tau")
        error = _in_sweeps(system, "slow_tau_err")
        axes.errorbar(beta, tau, error, fmt="o", color=colour, label=group.label, lw=0.8)

        early = _in_sweeps(system, "tau")
        axes.plot(beta[np.isfinite(early)], early[np.isfinite(early)], ":", color=colour)

        cold = np.flatnonzero(np.isfinite(tau))[-SLOPE_POINTS:]
        if len(cold):
            coldest = cold[-1]
            line = tau[coldest] * np.exp(float(system["slow_barrier"]) * (beta[cold] - beta[coldest]))
            axes.plot(beta[cold], line, color=colour, linewidth=0.8)
    axes.set(xlabel="$1/T$", ylabel="$\\tau/N$", yscale="log")
    style.log_ticks(axes.yaxis)
    style.legend(axes)
    return figure


def scaling(result: xr.Dataset) -> Figure | None:
    """The Arrhenius parameters against inverse size. The lines are c1 + c2/N and c3 + c4/N."""
    sizes = result["variables"].values
    if len(set(sizes)) < 2:
        return None
    figure = Figure()
    top, bottom = figure.subplots(2, sharex=True)
    points = {"fmt": "o", "color": style.PALETTE[0]}
    top.errorbar(1 / sizes, result["prefactor"] / sizes, result["prefactor_err"] / sizes, **points)
    bottom.errorbar(1 / sizes, result["barrier"], result["barrier_err"], **points)
    ends = np.array([0, 1.05 / sizes.min()])
    if "c1" in result:
        c1, c2, c3, c4 = (float(result[name]) for name in COEFFICIENTS)
        top.plot(ends, c1 + c2 * ends, color=style.PALETTE[1], linewidth=0.8)
        bottom.plot(ends, c3 + c4 * ends, color=style.PALETTE[1], linewidth=0.8)
    top.set(ylabel="Prefactor / $N$")
    bottom.set(xlabel="$1/N$", ylabel="Barrier, early decay", xlim=ends)
    bottom.locator_params(axis="x", nbins=4)
    return figure


def _quantities(result: xr.Dataset) -> list[Quantity]:
    """What is compared between files."""
    return [
        Quantity("barrier of the energy's early decay", "Barrier, early decay", result["barrier"].values),
        Quantity("barrier of the slowest mode", "Barrier, slowest mode", result["slow_barrier"].values),
    ]


def relaxation_ensemble(result: xr.Dataset) -> Figure | None:
    """How the files differ in their barriers. Each is a point; the bar is their median, and the band holds
    the central 80%. The furthest outlier on each side is named."""
    return ensembles.distributions(result, _quantities(result))


def _ensembles(result: xr.Dataset) -> Table:
    """The medians and the outliers of many files."""
    return ensembles.overview(result, _quantities(result))


def _tables(result: xr.Dataset) -> dict[str, pd.DataFrame]:
    """The CSV files, by name."""
    times = result[TIME_COLUMNS].to_dataframe(["system", "temperature"]).reset_index()
    size_scaling = pd.DataFrame()
    if "c1" in result:
        size_scaling = result[["rule_coefficients", "rule_coefficients_err"]].to_dataframe().reset_index()
    return {
        "relaxation_times": times[["name", "size", "temperature", *TIME_COLUMNS]],
        "arrhenius": result[FIT_COLUMNS].to_dataframe()[["name", "size", *FIT_COLUMNS]],
        "size_scaling": size_scaling,
    }


def _coldest_known(system: xr.Dataset, name: str) -> str:
    """The lowest temperature at which a variable is given."""
    return number(system["temperature"].where(system[name].notnull()).min(), 3)


def _overview(result: xr.Dataset) -> Table:
    """The barriers of each system."""
    systems = (result.isel(system=s) for s in range(min(result.sizes["system"], MOST_ROWS + 1)))
    return [
        {
            "System": system["name"].item(),
            "Barrier, early decay": measured(system["barrier"], system["barrier_err"]),
            "Prefactor (proposals)": measured(system["prefactor"], system["prefactor_err"]),
            "Fitted down to T": number(system["cutoff"], 3),
            "Points": str(int(system["fitted"].sum())),
            "τ known down to T": _coldest_known(system, "tau"),
            "Barrier, slowest mode": measured(system["slow_barrier"], system["slow_barrier_err"]),
            "known down to T": _coldest_known(system, "slow_tau"),
        }
        for system in systems
    ]


def _coefficients_by_rule(result: xr.Dataset) -> Table:
    """c1 to c4 under each rule for the cutoff, beside any published values."""
    if "c1" not in result:
        return []
    by_size = np.argsort(result["variables"].values)

    def row(fit: str, coefficients: Iterable[str], cutoffs: Iterable[float]) -> dict[str, str]:
        return {
            "Fit": fit,
            **dict(zip(COEFFICIENTS, coefficients, strict=True)),
            "Cutoffs, by rising size": ", ".join(number(cutoff, 3) for cutoff in cutoffs),
        }

    rows = []
    options = json.loads(result.attrs["config"])["relaxation"]
    if published := options.get("published"):
        given = options.get("cutoffs", [])  # none, one for all systems, or one for each
        cutoffs = given * len(by_size) if len(given) == 1 else [given[s] for s in by_size if given]
        values = [" ± ".join(map(number, published[name])) for name in COEFFICIENTS]
        rows.append(row(published["source"], values, cutoffs))
    for rule in result["rule"].values:
        fit = result.sel(rule=rule)
        values = list(map(measured, fit["rule_coefficients"], fit["rule_coefficients_err"]))
        rows.append(row(RULES[rule], values, fit["rule_cutoff"].values[by_size]))
    return rows


def _findings(result: xr.Dataset) -> list[str]:
    """The barriers of the largest systems, and the dependence on the size."""
    sentences = []
    for group in groups.subjects(result):
        if group.is_pooled:
            sentences += ensembles.sentences(result, group, _quantities(result))
        else:
            sentences += _about_system(result.isel(system=group.rows[0]))
    if "c1" in result and np.isfinite(result["c1"]):
        values = ", ".join(f"{c} = {measured(result[c], result[f'{c}_err'])}" for c in COEFFICIENTS)
        sentences.append(
            f"Over all sizes, the early decay has τ/N = (c1 + c2/N) exp((c3 + c4/N)/T) with {values}."
        )
    return sentences


def _about_system(system: xr.Dataset) -> list[str]:
    """Its two barriers."""
    if np.isfinite(system["barrier"]):
        barrier = measured(system["barrier"], system["barrier_err"])
        early = f"a barrier of {barrier}, down to T = {number(system['cutoff'], 3)}"
    else:
        early = f"no Arrhenius fit: {system['fit_reason'].item()}"
    sentences = [f"For {system['name'].item()} the energy's early decay has {early}."]
    if np.isfinite(system["slow_barrier"]):
        barrier = measured(system["slow_barrier"], system["slow_barrier_err"])
        sentences.append(
            f"The slowest mode, which sets the time to equilibrium, has {barrier} "
            f"near T = {_coldest_known(system, 'slow_tau')}."
        )
    return sentences


def _caveats(result: xr.Dataset) -> list[str]:
    """What is withheld, and why."""
    notes = []
    if ONE_RUN in result["reason"].values:
        notes.append(f"Errors are withheld: {ONE_RUN}.")
    notes += _withheld(result, "τ of the early decay", result["reason"].values)
    notes += _withheld(result, "The slow τ", result["slow_reason"].values)
    return notes


def _withheld(result: xr.Dataset, quantity: str, reasons: np.ndarray) -> list[str]:
    """A sentence for each cause among the reasons, which are over (system, temperature)."""
    # After a semicolon comes advice, which differs from point to point.
    causes = np.array([[reason.split(";")[0] for reason in row] for row in reasons])
    notes = []
    for cause in sorted(set(causes.ravel()) - {"", NOT_WALKED, ONE_RUN}):
        affected = causes == cause
        points = "1 point" if affected.sum() == 1 else f"{affected.sum()} points"
        warmest, system = np.argwhere(affected.T)[0]
        notes.append(
            f"{quantity} is withheld at {points}, the warmest at "
            f"T = {number(result['temperature'][warmest], 3)} "
            f"for {result['name'].values[system]}: {reasons[system, warmest]}."
        )
    return notes


CHAPTER = Chapter(
    "Relaxation",
    figures=(correlation, arrhenius, slow_mode, relaxation_ensemble, scaling),
    tables=_tables,
    findings=_findings,
    caveats=_caveats,
    overviews=(_ensembles, _overview, _coefficients_by_rule),
)
