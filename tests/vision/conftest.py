from tests.rpc.conftest import launch, native, serve, spawn  # noqa: F401
