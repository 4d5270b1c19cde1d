"""Imports run one way. Those inside functions count, and those for type checking do not."""

import ast
import sys
import tomllib
from graphlib import TopologicalSorter
from importlib.metadata import packages_distributions
from pathlib import Path

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

ROOT = Path(__file__).parents[1]
FILES = {
    ".".join(path.relative_to(ROOT).with_suffix("").parts).removesuffix(".__init__"): path
    for package in ("stream_fmm", "service")
    for path in (ROOT / package).rglob("*.py")
}


def imported(node):
    if isinstance(node, ast.Import):
        yield from (alias.name for alias in node.names)
    elif isinstance(node, ast.ImportFrom):
        names = (f"{node.module}.{alias.name}" for alias in node.names)
        yield from (name if name in FILES else node.module for name in names)
    elif not (isinstance(node, ast.If) and ast.unparse(node.test) == "TYPE_CHECKING"):
        for child in ast.iter_child_nodes(node):
            yield from imported(child)


IMPORTS = {
    module: set(imported(ast.parse(path.read_text(encoding="utf-8")))) for module, path in FILES.items()
}


def edges(within, into):
    return [
        (module, name)
        for module, names in IMPORTS.items()
        for name in names
        if module.startswith(within) and name.startswith(into)
    ]


def test_no_module_imports_itself_by_way_of_others():
    assert set(TopologicalSorter(IMPORTS).static_order()) >= set(FILES)


def test_no_folder_of_the_service_imports_itself_by_way_of_others():
    folders = {}
    for edge in edges("service.", "service."):
        importer, other = (name.split(".")[1] for name in edge)
        folders.setdefault(importer, set()).update({other} - {importer})
    assert "cli" in TopologicalSorter(folders).static_order()


def test_the_library_knows_no_service_and_the_store_no_http():
    assert edges("stream_fmm", "service") == []
    assert edges("service.store", ("service.inputs", "service.schemas", "fastapi", "starlette")) == []


def test_every_library_that_is_imported_is_declared():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    texts = project["dependencies"] + project["optional-dependencies"]["cluster"]
    declared, providers = (
        {canonicalize_name(Requirement(text).name) for text in texts},
        packages_distributions(),
    )
    # Pydantic pins its own core, and pandas is only imported for a caller who asks for its frames.
    known = {*sys.stdlib_module_names, "stream_fmm", "service", "pydantic_core", "pandas"}
    for name in {name.partition(".")[0] for names in IMPORTS.values() for name in names} - known:
        assert declared & set(map(canonicalize_name, providers.get(name, [name]))), name
