import ast
import re
import sys
import tomllib
from importlib.metadata import packages_distributions
from pathlib import Path

ROOT = Path(__file__).parents[1]


def imports_of(folder):
    for path in (ROOT / "python" / "logsluice" / folder).rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_bytes())):
            if isinstance(node, ast.Import):
                yield from (alias.name for alias in node.names)
            elif isinstance(node, ast.ImportFrom):
                yield node.module


def test_every_import_is_a_declared_dependency():
    """The development tools bring many packages with them, which would hide a missing one."""
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    extras = [each for extra in project["optional-dependencies"].values() for each in extra]
    declared = {re.match(r"[\w-]+", each)[0] for each in project["dependencies"] + extras}
    providers = packages_distributions() | {"win32api": ["pywin32"], "win32job": ["pywin32"]}
    modules = {name.partition(".")[0] for name in imports_of(".")}
    for module in modules - sys.stdlib_module_names - {"logsluice"}:
        assert declared & {name.lower().replace("_", "-") for name in providers[module]}, module


def test_imports_run_one_way():
    layers = {"_config": set(), "_logs": {"_config"}, "_debug": {"_config"}, "_gauge": {"_config"}}
    for folder, allowed in layers.items():
        used = {name.split(".")[1] for name in imports_of(folder) if name.startswith("logsluice.")}
        assert used <= {folder, "_core", "_errors", "_validation", *allowed}
