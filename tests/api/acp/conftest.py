from tests.support.external_agent import scripted  # noqa: F401
