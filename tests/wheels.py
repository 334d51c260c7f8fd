"""Small wheels, for tests of packages and outside connectors."""

import base64
import hashlib
import json
import textwrap
import zipfile
from pathlib import Path

from harness import ROOT, Project

FIXTURES = Path(__file__).parent / "fixtures/connectors"


def make_wheel(
    folder, name, version="1.0", files=None, requires=(), connectors=None, programs=None, tag="py3-none-any"
):
    """`connectors` maps names to entry points, and `programs` maps them to the text of an executable."""
    info = f"{name}-{version}.dist-info"
    content = {f"{name}.py": ""} if files is None else dict(files)
    for connector, text in (programs or {}).items():
        content[f"{name}-{version}.data/scripts/headwater-connector-{connector}"] = text
    content[f"{info}/METADATA"] = f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n" + "".join(
        f"Requires-Dist: {requirement}\n" for requirement in requires
    )
    content[f"{info}/WHEEL"] = f"Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: {tag}\n"
    content[f"{info}/entry_points.txt"] = "[headwater.connectors]\n" + "".join(
        f"{connector} = {reference}\n" for connector, reference in (connectors or {}).items()
    )
    record = ""
    for path, text in content.items():
        digest = base64.urlsafe_b64encode(hashlib.sha256(text.encode()).digest()).decode().rstrip("=")
        record += f"{path},sha256={digest},{len(text.encode())}\n"
    content[f"{info}/RECORD"] = record + f"{info}/RECORD,,\n"

    folder.mkdir(parents=True, exist_ok=True)
    wheel = folder / f"{name}-{version}-{tag}.whl"
    with zipfile.ZipFile(wheel, "w") as archive:
        for path, text in content.items():
            entry = zipfile.ZipInfo(path)
            entry.external_attr = 0o100755 << 16
            archive.writestr(entry, text)
    return wheel


class InstalledProject(Project):
    """A project whose packages stay as they are, so that forks can share its environment."""

    def __init__(self, root, packages):
        super().__init__(root)
        self.packages = [str(package) for package in packages]
        self.configure("")

    def configure(self, settings):
        head = f"name: test\npackages: {json.dumps(self.packages)}\n"
        return self.write({"headwater.yml": head + textwrap.dedent(settings)})

    def fork(self, root):
        fork = InstalledProject(root, self.packages)
        fork.write({"headwater.lock": (self.root / "headwater.lock").read_bytes(), ".headwater/.keep": ""})
        (fork.root / ".headwater/env").symlink_to(self.root / ".headwater/env")
        return fork


def installed_project(root, *packages):
    """Libraries come at the versions that requirements/connectors.txt pins."""
    project = InstalledProject(root, packages)
    project.env["UV_CONSTRAINT"] = str(ROOT / "requirements/connectors.txt")
    project.cli("install")
    return project
