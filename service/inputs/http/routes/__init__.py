"""The routes. Each parses its request, gives the owner one command, and replies."""

import pkgutil
from importlib import import_module

from fastapi import APIRouter


def routers() -> list[APIRouter]:
    """The `router` of each module in this folder."""
    return [import_module(f"{__name__}.{module.name}").router for module in pkgutil.iter_modules(__path__)]
