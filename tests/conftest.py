import pytest
from harness import Project


@pytest.fixture
def project(tmp_path):
    """An empty project named `test`."""
    return Project(tmp_path / "project").write({"headwater.yml": "name: test\n"})
