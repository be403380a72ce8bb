import platformdirs

from moorings_core import defaults


def test_the_data_folder_is_the_platforms(monkeypatch, tmp_path):
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.delenv("XDG_DATA_HOME", raising=False)
    assert defaults.home() == platformdirs.user_data_path("moorings", appauthor=False)
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path / "data"))
    assert defaults.home() == platformdirs.user_data_path("moorings", appauthor=False)
