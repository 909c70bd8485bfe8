import tomllib

import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from tests.support.wheel import LOCK, ROOT

LINES = [line for line in LOCK.read_text().splitlines() if not line.startswith("#")]


def test_the_lock_holds_exact_versions_and_no_index():
    assert "://" not in LOCK.read_text()
    for line in LINES:
        assert [each.operator for each in Requirement(line).specifier] == ["=="], line


@pytest.mark.parametrize("python", ["3.11", "3.12", "3.13"])
def test_the_lock_satisfies_pyproject(python):
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    extras = project["optional-dependencies"]
    locked = {name: next(iter(versions)).version for name, versions in applying(LINES, python)}
    wanted = project["dependencies"] + extras["voice"] + extras["mcp"] + extras["dev"]
    unmet = [
        name
        for name, versions in applying(wanted, python)
        if name != "pip" and not (name in locked and locked[name] in versions)
    ]
    assert not unmet, "Refresh constraints.txt with the command at its top."


def applying(lines, python):
    environment = {"python_version": python, "python_full_version": f"{python}.0"}
    for each in map(Requirement, lines):
        if not each.marker or each.marker.evaluate(environment):
            yield canonicalize_name(each.name), each.specifier
