"""Web Bot Auth, from `nightcrawl keys` to the npm package's verifier."""

import base64
import json
import shutil
import subprocess
from pathlib import Path

import pytest
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PublicKey

from nightcrawl.cli import main
from nightcrawl.flows.settings.validation import validate
from nightcrawl.storage.errors import InputError
from nightcrawl.tasks.web.bot_checks import is_bot_check
from tests.crawler import prose
from tests.mockserver import Page
from tests.outside import need
from tests.replay import TOOLS
from tests.tasks.web.http.test_connect import get

AGENT = "https://bot.example"
DIRECTORY = "http-message-signatures-directory"


@pytest.fixture
def keys(tmp_path, monkeypatch, capsys):
    """The settings for a new key, which is in the working folder with its directory."""
    monkeypatch.chdir(tmp_path)
    assert main(["keys", "--agent", f"{AGENT}/"]) == 0
    Path("printed").write_text(capsys.readouterr().out)
    return {"signing_key": "signing-key.pem", "signature_agent": AGENT}


def verdicts(messages):
    need((package := TOOLS / "web-bot-auth").exists() and shutil.which("node"), "web-bot-auth")
    given = json.dumps({"directory": json.loads(Path(DIRECTORY).read_text()), "messages": messages})
    command = ["node", Path(__file__).with_name("verify_signatures.mjs"), package]
    return subprocess.check_output(command, input=given, text=True, timeout=60).splitlines()


def test_the_key_is_private_and_never_replaced(keys, capsys):
    key, directory = Path(keys["signing_key"]), Path(DIRECTORY).read_text()
    before = key.read_text()
    assert key.stat().st_mode & 0o777 == 0o600
    assert json.loads(directory)["keys"][0].keys() == {"kty", "crv", "x", "kid", "use"}
    assert main(["keys"]) == 0
    assert (key.read_text(), Path(DIRECTORY).read_text()) == (before, directory)
    assert before.splitlines()[1] not in capsys.readouterr().out + Path("printed").read_text()

    assert main(["keys", "--key", "printed"]) == 2
    assert "left as it is" in capsys.readouterr().err


def test_wrong_settings_are_refused_without_quoting_the_key(keys):
    pem = Path(keys["signing_key"]).read_text()
    for wrong, said in (
        ({"signing_key": pem}, "cannot be read"),
        ({"signing_key": DIRECTORY}, "no Ed25519 private key"),
        ({"signing_key": None}, "both"),
        ({"signature_agent": None}, "both"),
        ({"signature_agent": "http://bot.example"}, "https://"),
        ({"signature_agent": 'https://bot.example/a"b'}, "no path"),
    ):
        with pytest.raises(InputError, match=said) as refusal:
            validate({"the test": keys | wrong})
        assert pem.splitlines()[1] not in str(refusal.value)


def test_the_dictionary_form_signs_the_member_of_its_label(keys, site):
    """The npm package ignores `;key`, so the signature base is built here, by RFC 9421 2.1.2."""
    get(site.url("/a"), **keys, signature_form="dictionary")
    headers = site.log[0].headers
    assert headers["Signature-Agent"] == f'sig1="{AGENT}"'
    parameters = headers["Signature-Input"].removeprefix("sig1=")
    assert parameters.startswith('("@authority" "@method" "signature-agent";key="sig1");')
    base = (
        f'"@authority": {headers["Host"]}\n"@method": GET\n'
        f'"signature-agent";key="sig1": "{AGENT}"\n"@signature-params": {parameters}'
    )
    point = base64.urlsafe_b64decode(json.loads(Path(DIRECTORY).read_text())["keys"][0]["x"] + "=")
    signature = base64.b64decode(headers["Signature"].split(":")[1])
    Ed25519PublicKey.from_public_bytes(point).verify(signature, base.encode())


@pytest.mark.slow
def test_every_request_of_a_rendered_crawl_verifies_and_the_key_stays_out(crawler, site, keys):
    need(shutil.which("chromium"), "chromium")
    script = "fetch('/data').then(r => r.text()).then(t => document.body.innerHTML = t)"
    site.routes["/"] = Page("<title>Shell</title><body><script src=/app.js></script>")
    site.routes["/app.js"] = Page(script, content_type="text/javascript")
    site.routes["/data"] = Page(f"<main><p>{prose(1)}</p></main>")
    assert crawler(site.url("/"), render="always", **keys).new == 1

    assert {"/robots.txt", "/", "/app.js", "/data"} <= set(site.paths())
    sent = [
        {"method": one.method, "url": site.url(one.path), "headers": dict(one.headers)}
        for one in site.log
    ]
    elsewhere = sent[0] | {"url": "https://other.example/"}
    assert verdicts([*sent, elsewhere]) == ["ok"] * len(sent) + ["invalid signature"]
    assert len({one.headers["Signature"] for one in site.log}) == len(sent)

    secret = Path(keys["signing_key"]).read_text().splitlines()[1]
    stored = repr([crawler.sql(f"FROM stored.{name}") for name in ("runs", "fetches", "seeds")])
    assert secret not in stored + repr([one.raw for one in site.log])


@pytest.mark.slow
def test_the_headers_for_the_directory_verify(keys):
    lines = (line.split(maxsplit=1) for line in Path("printed").read_text().splitlines())
    headers = {line[0][:-1]: line[1] for line in lines if line and line[0].endswith(":")}
    assert headers["Content-Type"] == f"application/{DIRECTORY}+json"
    messages = [
        {"response": {"status": 200, "headers": headers}, "request": {"url": url, "headers": {}}}
        for url in (AGENT, "https://mirror.example")
    ]
    assert verdicts(messages) == ["ok", "invalid signature"]


@pytest.mark.parametrize(
    ("status", "headers", "body", "is_check"),
    [
        (403, {"cf-mitigated": "challenge"}, b"", True),
        (202, {"x-amzn-waf-action": "challenge"}, b"", True),
        (403, {"accept-signature": "sig1=()"}, b"", True),
        (503, {}, b"<title>Just a moment...</title>", True),
        (403, {}, b"<h1>Members only</h1>", False),
        (200, {"x-datadome": "protected"}, b"<form><div class=g-recaptcha>", False),
    ],
)
def test_a_bot_check_is_told_from_another_refusal(status, headers, body, is_check):
    assert is_bot_check(status, headers.get, body) == is_check


@pytest.mark.slow
def test_a_bot_check_makes_the_summary_point_to_signing(crawler, site):
    site.routes["/"] = Page("Wait", status=403, headers={"cf-mitigated": "challenge"})
    summary = crawler(site.url("/"))
    assert summary.bot_checks == 1 and "`nightcrawl keys`" in summary.explanation
