from contextlib import ExitStack
from importlib import import_module

import pytest

from support.warehouses.front import Front


@pytest.fixture(scope="session")
def outside():
    """Stands as the proxy for every host but this one, so that nothing can leave the machine unseen."""
    with Front() as proxy:
        yield proxy


@pytest.fixture(scope="session")
def warehouses(tmp_path_factory):
    """Gives an engine's server and `Engine`. Each is started when it is first asked for."""
    started = {}
    with ExitStack() as stack:

        def start(name):
            if name not in started:
                starting = import_module(f"support.warehouses.{name}").start(tmp_path_factory.mktemp(name))
                started[name] = stack.enter_context(starting)
            return started[name]

        yield start


@pytest.fixture(scope="module", autouse=True)
def only_loopback(outside):
    with pytest.MonkeyPatch.context() as patch:
        for name in ("http_proxy", "https_proxy", "no_proxy"):
            for spelling in (name, name.upper()):
                patch.setenv(spelling, "127.0.0.1" if name == "no_proxy" else f"http://127.0.0.1:{outside.port}")
        patch.setenv("NO_GCE_CHECK", "true")
        patch.setenv("SNOWFLAKE_DISABLE_PLATFORM_DETECTION", "true")
        yield
    assert [request.target for request in outside.requests] == []
