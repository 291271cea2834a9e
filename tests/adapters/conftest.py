import socket

import pytest

from rose.example import write_example

QUIET = {
    "DO_NOT_TRACK": "1",
    "DEEPEVAL_TELEMETRY_OPT_OUT": "1",
    "DEEPEVAL_UPDATE_WARNING_OPT_IN": "0",
    "DEEPEVAL_DISABLE_DOTENV": "1",
    "ERROR_REPORTING": "0",
    "MLFLOW_DISABLE_TELEMETRY": "true",
    "MLFLOW_MODEL_CATALOG_URI": "",
    "LITELLM_LOCAL_MODEL_COST_MAP": "True",
    "PROMPTFOO_DISABLE_TELEMETRY": "1",
    "PROMPTFOO_DISABLE_UPDATE": "1",
    "PROMPTFOO_DISABLE_SHARING": "1",
    "PROMPTFOO_DISABLE_REMOTE_GENERATION": "1",
    "AWS_EC2_METADATA_DISABLED": "true",
    "METADATA_SERVER_DETECTION": "none",
}


@pytest.fixture(autouse=True)
def project(home, tmp_path, monkeypatch):
    """The example's folder. The frameworks are imported after this, so they keep their files here and call nobody."""
    monkeypatch.chdir(tmp_path)
    write_example(tmp_path / "example")
    places = {name: str(tmp_path / name.lower()) for name in ("XDG_DATA_HOME", "DSPY_CACHEDIR", "PROMPTFOO_CONFIG_DIR")}
    for name, value in (QUIET | places).items():
        monkeypatch.setenv(name, value)
    monkeypatch.delenv("CONFIDENT_API_KEY", raising=False)
    # promptfoo reports that its telemetry is off. So whatever is not for this machine goes to a port that refuses it.
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        proxy = f"http://127.0.0.1:{closed.getsockname()[1]}"
        for name, value in {"http_proxy": proxy, "https_proxy": proxy, "no_proxy": "127.0.0.1"}.items():
            monkeypatch.setenv(name, value)
            monkeypatch.setenv(name.upper(), value)
        yield tmp_path
