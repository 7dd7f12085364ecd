import pytest
from hypothesis import Phase, settings

settings.register_profile(
    "seeded", derandomize=True, deadline=None, max_examples=20, database=None, phases=[Phase.generate]
)
settings.load_profile("seeded")


def pytest_addoption(parser):
    parser.addoption("--long", action="store_true", help="run the long cases instead, as make validate does")


def is_long(item):
    mark = item.get_closest_marker("long")
    if mark and (mark.args or mark.kwargs):
        raise pytest.UsageError(f"{item.nodeid}: `long` takes no arguments; mark cases with pytest.param")
    return mark is not None


def pytest_collection_modifyitems(config, items):
    """Files that run the whole workflow go first, so that the quick ones fill their waits."""
    config.hook.pytest_deselected(items=[item for item in items if is_long(item) != config.option.long])
    items[:] = [item for item in items if is_long(item) == config.option.long]
    slow = [
        "test_slurm.py",
        "test_workflow.py",
        "test_clusters.py",
        "test_mishaps.py",
        "test_populations.py",
        "test_upgrade.py",
    ]
    items.sort(key=lambda item: [*slow, item.path.name].index(item.path.name))
