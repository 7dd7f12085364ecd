"""Optimal control on the models of the ready-made campaign."""

import xarray as xr

from validation.cache import ROOT, workflow


def control():
    """Thresholds against temperatures on the four-level tree, and against τ-EO on spin chains."""
    output = workflow(ROOT / "workflow/configs/control.yaml")
    tree = xr.open_zarr(output / "tree/control.zarr")["value"].squeeze().load()
    for length, (annealed, thresholds) in zip(tree["length"].values, tree.values, strict=True):
        yield (
            f"tree, O2, {length} steps: thresholds {thresholds:.6f}, temperatures {annealed:.6f}",
            thresholds >= annealed,
        )
    for study, sign in (("chains", 1), ("best-so-far", -1)):
        result = xr.open_zarr(output / study / "control.zarr")[["value", "first_value"]].squeeze().load()
        for size, ours, theirs in zip(
            *(result[name].values for name in ("size", "value", "first_value")), strict=True
        ):
            yield (
                f"{size} spins, {result['objective'].item()}: {ours:.5f}, best τ-EO {theirs:.5f}",
                sign * (ours - theirs) >= 0,
            )


CHECKS = {"control": control}
