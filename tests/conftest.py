"""Fixtures that find the build and run its command line."""

import os
from pathlib import Path

import pytest

from tests.support.command import command
from tests.support.model_server import ModelServer

ROOT = Path(__file__).parent.parent


@pytest.fixture(scope="session")
def build_dir():
    """The build under test: FERRULE_BUILD_DIR, or build/."""
    return ROOT / os.environ.get("FERRULE_BUILD_DIR", "build")


@pytest.fixture(scope="session")
def ferrule(build_dir):
    """Runs `ferrule ARGS...`, checks its exit status, and gives the finished process."""
    program = build_dir / "bin" / "ferrule"
    assert program.exists(), f"{program} is missing: run ./dev build"
    return command(program)


@pytest.fixture(scope="session")
def server(build_dir):
    server = ModelServer(build_dir)
    yield server
    server.close()
