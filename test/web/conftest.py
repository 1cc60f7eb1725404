from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def package():
    """What scripts/build-web has made."""
    return Path(__file__).parents[2] / "build-web" / "package"
