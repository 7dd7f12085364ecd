"""The garbage collector rests during an import, and is afterwards as the program had it."""

import gc
import sys

import pytest

from landscape_pipe.core.imports import import_module


@pytest.fixture
def module_file(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)
    yield tmp_path / "just_written.py"
    sys.modules.pop("just_written", None)
    gc.enable()
    gc.unfreeze()


@pytest.mark.parametrize("enabled", [True, False])
def test_the_collector_rests_and_is_put_back(module_file, enabled):
    module_file.write_text("import gc\ncollecting = gc.isenabled()")
    if not enabled:
        gc.disable()
    assert import_module("just_written").collecting is False
    assert gc.isenabled() == enabled


def test_the_collector_is_put_back_after_a_failed_import(module_file):
    module_file.write_text("1 / 0")
    with pytest.raises(ZeroDivisionError):
        import_module("just_written")
    assert gc.isenabled()


def test_frozen_objects_stay_frozen(module_file):
    module_file.write_text("")
    gc.freeze()
    import_module("just_written")
    assert gc.get_freeze_count()
