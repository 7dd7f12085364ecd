from hypothesis import Phase, settings

settings.register_profile(
    "seeded", derandomize=True, deadline=None, max_examples=20, database=None, phases=[Phase.generate]
)
settings.load_profile("seeded")


def pytest_collection_modifyitems(items):
    """Files that run the whole workflow go first, so that the quick ones fill their waits."""
    slow = [
        "test_slurm.py",
        "test_workflow.py",
        "test_clusters.py",
        "test_mishaps.py",
        "test_populations.py",
        "test_migration.py",
    ]
    items.sort(key=lambda item: [*slow, item.path.name].index(item.path.name))
