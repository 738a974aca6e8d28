import pytest


@pytest.fixture
def awkward_tags():
    return ["Paris, France", 'the "best"', "a;b", "AC/DC", "動物|猫", "R&D <lab>", "=1+1", "Places|Köln|Dom"]
