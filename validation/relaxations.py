"""The Arrhenius coefficients of Gehring et al. (2003)."""

import xarray as xr

from validation.cache import ROOT, workflow

# Centre and half-width (about four standard errors) from an independent implementation, with the
# cutoffs of the paper's Table 2.
RANGES = {
    "STSP": [(0.502, 0.006), (-1.21, 0.12), (0.437, 0.020), (0.5, 1.0)],
    "ETSP": [(0.500, 0.006), (-1.19, 0.12), (0.478, 0.040), (0.2, 1.4)],
    "SPG": [(0.245, 0.003), (-0.42, 0.05), (2.20, 0.09), (-5.6, 3.5)],
    "GBP": [(0.1253, 0.0006), (-0.413, 0.015), (0.027, 0.005), (1.29, 0.30)],
}


def row(label, result, name, centre, width):
    value, error = float(result[name]), float(result[f"{name}_err"])
    return f"{label} {name} = {value:.4f} ± {error:.4f} (expected {centre} ± {width})", abs(
        value - centre
    ) <= width


def default_cutoff():
    """The spin glass of five sizes, with default settings."""
    study = {"problem": {"kind": "sk", "size": [20, 40, 60, 80, 100]}, "relaxation": {}}
    result = xr.open_zarr(workflow({"glass": study}) / "glass/relaxation.zarr")
    yield row("SK", result, "c1", 0.247, 0.006)
    yield row("SK", result, "c3", 2.05, 0.2)


def gehring():
    """The whole campaign, with the cutoffs of Table 2."""
    output = workflow(ROOT / "workflow/configs/gehring.yaml")
    for study, ranges in RANGES.items():
        result = xr.open_zarr(output / study / "relaxation.zarr").load()
        for k, (centre, width) in enumerate(ranges, 1):
            yield row(study, result, f"c{k}", centre, width)
        for rule in ("slowdown", "scatter"):
            yield (
                f"{study}, {rule}: {result['rule_coefficients'].sel(rule=rule).values.round(3)}",
                None,
            )


CHECKS = {check.__name__: check for check in (default_cutoff, gehring)}
