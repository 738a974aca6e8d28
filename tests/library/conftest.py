import shutil

import pytest


@pytest.fixture
def photos(data, tmp_path):
    """A folder with a.jpg, b.jpg and c.jpg, which have no keywords."""
    folder = tmp_path / "photos"
    folder.mkdir()
    for name, number in (("a", 300), ("b", 400), ("c", 700)):
        shutil.copyfile(data / f"corel1k/tagged/{number}.jpg", folder / f"{name}.jpg")
    return folder
