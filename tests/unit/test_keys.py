"""One set of rules says what a key is, for masking and for exports alike."""

import pytest

from hatstand.archives.redaction import KeylessConfig
from tests.support.profiles import profile_of

KEY = "s3cret-value-0"


@pytest.mark.parametrize(
    "config",
    [
        "auxiliary: {vision: {api_key: KEY}}",
        "mcp_servers: {x: {command: x, args: ['postgres://me:KEY@db/x']}}",
        "mcp_servers: {x: {command: sh, args: [-c, 'serve -v --token KEY']}}",
        "mcp_servers: {x: {command: x, args: [--header, 'Authorization: Bearer KEY']}}",
        "mcp_servers: {x: {command: x, args: ['--header=X-Api-Key: KEY']}}",
        "mcp_servers: {x: {command: x, env: {DSN: 'host=db password=KEY'}}}",
        "mcp_servers: {x: {url: 'https://lab.test/mcp?a=b&access_token=KEY'}}",
    ],
)
def test_a_key_that_an_export_leaves_out_is_masked_too(config, tmp_path):
    (tmp_path / "config.yaml").write_text(config := config.replace("KEY", KEY))
    profile = profile_of(config, name=tmp_path.name, root=tmp_path.parent)
    assert profile.secrets == (KEY,)
    assert KEY not in KeylessConfig(profile).text


def test_the_password_in_a_variables_url_is_a_key():
    assert profile_of("", f"DATABASE_URL=postgres://me:{KEY}@db/x").secrets == (KEY,)


def test_prose_paths_and_names_of_variables_are_no_keys():
    config = """
        personalities: {coach: "The key: understanding. Bearer responsibility."}
        terminal: {ssh_key: ~/.ssh/id_ed25519}
        providers: {lab: {base_url: "http://lab.test:8000/v1", key_env: LABORATORY_KEY}}
        mcp_servers: {x: {command: x, args: [--key-file, /etc/service.pem, --name, bookkeeping]}}
    """
    assert profile_of(config).secrets == ()
