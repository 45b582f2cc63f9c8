import shutil
import sys
from importlib import metadata

import pytest

from viewer.capture.packages import installed_packages, package_name


@pytest.mark.parametrize(
    ("file", "is_zipped"),
    [
        ("My_Pkg-2.dist-info/METADATA", False),
        ("My_Pkg.egg-info/PKG-INFO", False),
        ("My_Pkg-2.dist-info/METADATA", True),
    ],
)
def test_every_layout_gives_what_the_standard_library_finds(tmp_path, monkeypatch, file, is_zipped):
    for path, version in ((tmp_path / "first" / file, 2), (tmp_path / "later/my.pkg-1.dist-info/METADATA", 1)):
        path.parent.mkdir(parents=True)
        path.write_text(f"Metadata-Version: 2.1\nName: My_Pkg\nVersion: {version}\n\nVersion: 9\n")
    first = shutil.make_archive(tmp_path / "zipped", "zip", tmp_path / "first") if is_zipped else tmp_path / "first"
    monkeypatch.setattr(sys, "path", [str(first), str(tmp_path / "later"), *sys.path])
    expected = {package_name(one.name): one.version for one in reversed(list(metadata.distributions()))}
    assert installed_packages() == expected and expected["my-pkg"] == "2"
