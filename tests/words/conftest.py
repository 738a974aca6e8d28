import pytest


@pytest.fixture(autouse=True)
def _auto(monkeypatch):
    monkeypatch.delenv("REGIONTAG_METHOD")
