import pytest

from ssljax.run import workdir
from ssljax.types import InputError


def test_a_broken_link_in_the_place_of_runs_is_named(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "runs").symlink_to(tmp_path / "unmounted")
    with pytest.raises(InputError, match=r"No folder can be made in .*runs"):
        workdir.create_default("pi")
