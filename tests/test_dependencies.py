"""pyproject.toml declares what the package imports, and nothing else."""

import ast
import re
import sys
import tomllib
from importlib.metadata import packages_distributions
from pathlib import Path

ROOT = Path(__file__).parents[1]
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]
READ_WITHOUT_IMPORT = {"simple-icd-10-cm"}


def normal(requirement):
    return re.sub(r"[_.]", "-", re.match(r"[\w.-]+", requirement)[0].lower())


def imported():
    """For each outside module, the distributions that may provide it."""
    modules = set()
    for path in (ROOT / "src").rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_bytes())):
            if isinstance(node, ast.Import):
                modules.update(alias.name.partition(".")[0] for alias in node.names)
            elif isinstance(node, ast.ImportFrom) and not node.level:
                modules.add(node.module.partition(".")[0])
    installed = packages_distributions()
    outside = modules - sys.stdlib_module_names - {"clinvouch"}
    return {module: set(map(normal, installed.get(module, [module]))) for module in outside}


def test_imports_and_dependencies_agree():
    providers, required = imported(), set(map(normal, PROJECT["dependencies"]))
    extras = PROJECT["optional-dependencies"]
    optional = {normal(each) for name in extras.keys() - {"test", "dev"} for each in extras[name]}
    undeclared = [module for module, names in providers.items() if not names & (required | optional)]
    unused = required - READ_WITHOUT_IMPORT - set().union(*providers.values())
    assert (sorted(undeclared), sorted(unused)) == ([], [])
