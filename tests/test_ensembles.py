"""Many instances in one result: the key `systems`, and lists of problems in Python."""

from pathlib import Path

import mean_field
import numpy as np
import pytest
import xarray as xr

import landscape_pipe as lp
from landscape_pipe.api.ensembles import as_study
from landscape_pipe.core.deadline import NEVER
from landscape_pipe.problems.variables import INSTANCES
from landscape_pipe.runtime import executors, in_memory, instances, stage_job
from landscape_pipe.runtime.provenance import provenance
from landscape_pipe.runtime.stores import Draft
from landscape_pipe.runtime.tasks import execute
from landscape_pipe.workflow import check
from landscape_pipe.workflow.config import parse

SIZES = {"a/1.txt": 6, "a/2.txt": 8, "a/3.txt": 6, "b/1.txt": 8, "b/2.txt": 6}


def ring(spins, seed, names=None):
    couplings = np.random.default_rng(seed).choice([-2, -1, 1, 2], spins)
    names = names or range(1, spins + 1)
    return {(names[k], names[(k + 1) % spins]): int(couplings[k]) for k in range(spins)}


@pytest.fixture
def folder(tmp_path):
    for seed, (name, spins) in enumerate(SIZES.items()):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(
            "i j J\n" + "".join(f"{i} {j} {w}\n" for (i, j), w in ring(spins, seed).items())
        )
    return tmp_path


@pytest.mark.parametrize(
    ("systems", "indices", "names", "sizes"),
    [
        ("file", [0, 1, 2, 3, 4], list(SIZES), list(SIZES.values())),
        ("size", [0, 1, 0, 1, 0], ["ising N=6", "ising N=8"], [6, 8]),
        ("Folder", [0, 0, 0, 1, 1], ["a", "b"], [6, 6]),
    ],
)
def test_files_are_averaged_within_their_systems(folder, systems, indices, names, sizes):
    rings = lp.ensemble("ising", file=folder / "*/*.txt", systems=systems)
    result = lp.density(rings, methods="exact", temperatures=2).isel(method=0, temperature=0)
    assert result["name"].values.tolist() == list(SIZES)
    assert result["system_index"].values.tolist() == indices
    assert result["system_name"].values.tolist() == names
    assert result["system_variables"].values.tolist() == sizes

    bonds = [np.array(list(ring(spins, seed).values())) / 2 for seed, spins in enumerate(SIZES.values())]
    ln_z = np.log([np.prod(2 * np.cosh(k)) + np.prod(2 * np.sinh(k)) for k in bonds])
    averages = np.bincount(indices, ln_z) / np.bincount(indices)
    assert (np.abs(result["average_ln_z"].values - averages) < 1e-9).all()


@pytest.mark.parametrize("seconds", [60, 0], ids=["in time", "out of time"])
@pytest.mark.parametrize(
    ("analysis", "options"),
    [
        (lp.density, {}),
        (lp.minima, {"leaves": 2, "states": 100, "target_error": 1}),
        (lp.joint, {"proposals": 1e6, "temperatures": 1, "fields": 0}),
    ],
)
def test_one_task_for_each_instance_changes_nothing(tmp_path, monkeypatch, analysis, options, seconds):
    glasses = lp.ensemble("lattice", size=4, instances=2)
    expected = analysis(glasses, **options)
    monkeypatch.setattr(stage_job, "MANY_INSTANCES", 2)
    monkeypatch.setattr(stage_job, "TRIAL_SECONDS", seconds)
    monkeypatch.setattr(in_memory, "TASK_SECONDS", 60)
    outcomes = []

    def execute_twice(task, *arguments):
        outcome = execute(task, *arguments)
        execute(task, *arguments)
        if task.builds_unit:
            outcomes.append(outcome)
        return outcome

    monkeypatch.setattr(executors, "execute", execute_twice)
    xr.testing.assert_identical(analysis(glasses, **options, checkpoints=tmp_path), expected)
    assert (len(outcomes) == 2) == bool(seconds)
    assert outcomes[0].result()  # as Dask needs it, if a lost task runs out of time when it is run again


def test_the_store_of_instances_keeps_the_systems(folder):
    rings = lp.ensemble("ising", file=folder / "*/*.txt")
    draft = Draft.begin(folder, INSTANCES)
    rows, _ = instances.append(draft, rings, {}, NEVER)
    for write in draft.writes(instances.table(rows), provenance(1, {})):
        write()
    draft.commit()
    members = instances.members(folder)
    assert [member.system_index for member in members] == [0, 1, 0, 1, 0]
    assert [member.system_name for member in members] == [ring.system for ring in rings]
    assert [member.source.load().fingerprint for member in members] == [ring.fingerprint for ring in rings]


def test_an_instance_has_the_same_walk_alone_and_in_a_list():
    glasses = lp.ensemble("lattice", size=4, instances=3)
    together = lp.density(iter(glasses), temperatures=2).isel(instance=2)
    alone = lp.density(lp.problem("lattice", size=4, index=2), temperatures=2).isel(instance=0)
    assert together["heat_capacity"].item() == alone["heat_capacity"].item()


def names_and_systems(problems):
    return [(problem.name, problem.system) for problem in as_study(problems)]


def test_names_in_a_list():
    one_by_one = [lp.problem("lattice", size=size, index=index) for size in (3, 4) for index in (0, 1)]
    in_a_study = lp.ensemble("lattice", size=[3, 4], instances=2)
    assert names_and_systems(one_by_one) == [(problem.name, problem.system) for problem in in_a_study]

    rings = [lp.ising(ring(spins, 0)) for spins in (4, 5, 4)]
    assert names_and_systems(rings[:1]) == [("ising", "ising")]
    assert names_and_systems(rings) == [
        ("ising #0", "ising N=4"),
        ("ising #1", "ising N=5"),
        ("ising #2", "ising N=4"),
    ]
    awkward = [*rings, lp.ising(ring(4, 1), name="ising #1")]
    assert len({name for name, _ in names_and_systems(awkward)}) == 4

    square_and_cube = [*lp.ensemble("lattice", size=3), *lp.ensemble("lattice", size=3, dimensions=3)]
    assert [system for _, system in names_and_systems(square_and_cube)] == ["lattice N=9", "lattice N=27"]


def test_each_instance_keeps_its_labels_and_starts_from_its_own_state():
    labels = [[(0, k) for k in range(7)], list("abcde"), [1, 2, 3, 4, 5, 6]]
    rings = [lp.ising(ring(len(names), seed, names)) for seed, names in enumerate(labels)]
    best = lp.optimize(rings, runs=8, sweeps=50)
    for row, names in zip(best["label"].values, labels, strict=True):
        assert row[: len(names)].tolist() == names
    again = lp.optimize(rings, methods="greedy", runs=2, sweeps=1, start=best)
    assert (again["best_energy"] == best["best_energy"].min(("method", "run"))).all()


def test_the_other_analyses_take_lists():
    glasses = lp.ensemble("sk", size=[5, 6], instances=2)
    assert lp.minima(glasses, leaves=0)["system_index"].values.tolist() == [0, 0, 1, 1]
    assert lp.control(glasses, steps=2)["system_index"].values.tolist() == [0, 0, 1, 1]
    times = lp.relaxation(glasses, steps=2e4, temperatures=[1, 2, 4, np.inf], cutoffs=[1, 2])
    assert times["cutoff"].values.tolist() == [1, 2]

    landscape = (lp.density(glasses, methods="exact"), times)
    assert lp.optimize(glasses, schedule="landscape", landscape=landscape, sweeps=5).sizes["instance"] == 4
    with pytest.raises(lp.LandscapeError, match="of no other"):
        lp.optimize([glasses[k] for k in (1, 0, 2, 3)], schedule="landscape", landscape=landscape)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: lp.density([]), "list of problems is empty"),
        (lambda: lp.density([lp.problem("sk", size=4), "a.txt"]), "must come from lp.problem"),
        (lambda: lp.density([lp.problem(kind, size=5) for kind in ("sk", "tsp")]), "different observables"),
        (lambda: lp.optimize([lp.problem(kind, size=5) for kind in ("sk", "tsp")]), "kinds of states"),
        (lambda: lp.ensemble("sk", size=4, systems="size"), "systems has no effect without file"),
        (lambda: lp.relaxation(lp.ensemble("sk", size=[4, 5]), cutoffs=[1, 2, 3]), "give 1, or 2 in order"),
    ],
)
def test_what_cannot_be_one_study_is_refused(call, message):
    with pytest.raises(lp.LandscapeError, match=message):
        call()


def test_plugins_with_different_observables_share_no_density(tmp_path):
    renamed = tmp_path / "renamed.py"
    renamed.write_text(Path(mean_field.__file__).read_text().replace('["m2"]', '["order"]'))
    models = [
        lp.problem("custom", module=module, size=8, parameters={"model": "3-spin"})
        for module in (mean_field.__file__, renamed)
    ]
    with pytest.raises(lp.LandscapeError, match="different observables"):
        lp.density(models)


@pytest.mark.parametrize(
    ("systems", "section", "message"),
    [
        ("folder", {"relaxation": {}}, "a has instances of 6 to 8 variables"),
        ("folder", {"density": {"overlap": True}}, "overlap needs systems of one size"),
        ("size", {"relaxation": {"cutoffs": [1, 2, 3]}}, "give 1, or 2 in order"),
    ],
)
def test_check_refuses_options_that_do_not_fit_the_systems(folder, systems, section, message):
    problem = {"kind": "ising", "file": "*/*.txt", "systems": systems}
    config = parse({"studies": {"rings": {"problem": problem, **section}}}, folder, "")
    with pytest.raises(lp.LandscapeError, match=message):
        check.check(config, "local", print)


def test_moving_a_file_to_another_folder_changes_the_settings(folder):
    def settings():
        problem = {"kind": "ising", "file": ["a/1.txt", "*/3.txt", "b/2.txt"], "systems": "folder"}
        return (
            parse({"studies": {"a": {"problem": problem, "density": {}}}}, folder, "")
            .studies["a"]
            .problem.settings()
        )

    before = settings()
    (folder / "a/3.txt").rename(folder / "b/3.txt")
    assert settings() != before
