"""Redaction breaks nothing, and misses nothing that is known to be secret."""

import gzip
import html
import json
import shutil
import time
import zipfile
from base64 import b64encode, urlsafe_b64encode
from urllib.parse import quote, quote_plus

import pytest

from nightcrawl.tasks.web.http.exchange import Exchange
from nightcrawl.tasks.web.session.scrub import restore, scrub, scrub_text
from nightcrawl.tasks.web.session.secrets import Secret, in_fields, in_header
from tests.crawler import article, prose, run_command
from tests.mockserver import Page
from tests.outside import need
from tests.tasks.web.session.test_sessions import stored_bytes

ORG = "0b0e7c1e-5f0a-4c57-9d52-3f6f1d1a7a42"
PASSWORD = 'pä"ss/w<rd> & 9'
SPELLINGS = [
    str,
    quote,
    quote_plus,
    lambda text: quote(quote(text, safe="")),
    html.escape,
    lambda text: "".join(c if c.isascii() and c.isalnum() else f"&#{ord(c)};" for c in text),
    lambda text: json.dumps(text)[1:-1].replace("/", "\\/").replace("<", "\\u003C"),
    lambda text: html.escape(json.dumps(text, ensure_ascii=False)[1:-1]),
]


@pytest.mark.parametrize("value", [PASSWORD, "AKIA/abc+def/ghi=", "qwfpgjluyarstdhneio"])
def test_every_spelling_is_found(value):
    secrets = [Secret("", value)]
    for spell in SPELLINGS:
        assert scrub_text(f"<p>{spell(value)}</p>", secrets) == "<p>[redacted]</p>"
    for before in ("", "a", "a:"):
        for encode in (b64encode, urlsafe_b64encode):
            kept = scrub_text(encode(f"{before}{value}!".encode()).decode(), secrets)
            assert "[redacted]" in kept and len(kept) <= len("[redacted]") + 7


@pytest.mark.parametrize(
    ("header", "value", "said", "kept"),
    [
        ("Cookie", "theme=midnight; lang=english", "theme=midnight in english", None),
        ("Cookie", f"last_org={ORG}", f"Organisation {ORG}", None),
        ("Cookie", f"w={ORG}", f'{ORG} <a href="/w/{ORG}/">', None),
        ("Cookie", f"w={ORG}", f"w={ORG}", "w=[redacted]"),
        ("Cookie", "myteam=q8w7e6r5t4y3u2i1o0p9a8s7d6", "q8w7e6r5t4y3u2i1o0p9a8s7d6", "[redacted]"),
        ("Cookie", "w=release-notes-2024", "see release-notes-2024", None),
        ("Cookie", "sid=harbour", "sid=harbour, a harbour", "sid=[redacted], a harbour"),
        ("Cookie", "login=alice", "/users/alice?login=alice", None),
        ("Cookie", "sid=abc123", "xabc123 abc1234 abc123", "xabc123 abc1234 [redacted]"),
        ("Cookie", "auth=bob%7Cq8w7e6r5t4y3u2i1o0p9a8", "q8w7e6r5t4y3u2i1o0p9a8", "[redacted]"),
        ("Accept", "application/vnd.api2+json", "application/vnd.api2+json", None),
        ("Authorization", "Bearer ferry", "Bearer ferry, a ferry", "Bearer [redacted], a ferry"),
        ("Cookie", "logged_in=true", '{"logged_in": true, "token": true}', None),
        ("X-Key", "ferry", "/ferry?api_key=ferry", "/ferry?api_key=[redacted-X-Key]"),
        ("Authorization", "Basic Ym90OmZlcnJ5", '["bot", "ferry"]', '["bot", "[redacted]"]'),
        ("Authorization", "Basic Ym90OmZlcnJ5", "bot:ferry, a ferry", "[redacted], a ferry"),
        ("Authorization", "Basic Ym90OmZlcnJ5", '"password": "ferry"', '"password": "[redacted]"'),
    ],
)
def test_only_what_is_secret_is_replaced(header, value, said, kept):
    exchange = Exchange("http://a.test/", body=said.encode())
    assert scrub(exchange, in_header(header, value)).body.decode() == (kept or said)


ECHOES = [
    "u=bot&wpPassword=@&go=1",
    "Location: /login?user%5Bgeheim%5D=@",
    "next=%2Flogin%3Fpassword%3D@",
    '{"user[geheim]": "@"}',
    '{"name": "password", "value": "@"}',
    r'"{\"password\":\"@\"}"',
    r"\u0022password\u0022:\u0022@\u0022",
    "{&quot;password&quot;: [&quot;@&quot;]}",
    '["password"]=>\n  string(7) "@"',
    "[new_password2] =&gt; @",
    'name="user[geheim]"\r\n\r\n@\r\n--',
    "<password>@</password>",
    "<textarea name=password rows=1>@</textarea>",
    '<input value="@" class="wide" type="password">',
    '<input name="user[geheim]" type="hidden" id="f2" value="@">',
    f'<tr><td>user[geheim]</td>\n{" " * 90}<td class="code"><pre>&#x27;@&#x27;</pre></td>',
    "<tr><th>Who<th>With<tr><td>bot<td>@</table>",
    "<dt>Пароль</dt><dd>@</dd>",
    "ftp://bot\x3a@",
    "('bot', '@')",
    "Your password is @ and has expired.",
]
NO_ECHOES = [
    "The @ was calm, and the bot left the @.",
    "Passengers: @ tours",
    "Forgot your password? @ staff can help.",
    "<h2>Password</h2><p>@ staff can help.</p>",
    '<a class="@" href="/password/@?q=@&amp;keyword=@">@</a>',
    '<input type=password><input name="q" value="@">',
    '{"tags": ["@"], "routes": ["/password", "/@"]}',
    "<td>1</td><td>@</td>",
]


@pytest.mark.parametrize("word", ["harbour", "Frühling", "4711"])
def test_a_password_that_is_a_word_is_redacted_in_echoes_and_kept_in_prose(word):
    secrets = list(in_fields({"u": "bot", "user[geheim]": word, "stay": "1"}, [word]))
    for spelt in word, quote(word), word.replace("ü", "&uuml;"):
        found = [scrub_text(text.replace("@", spelt), secrets) for text in ECHOES + NO_ECHOES]
        assert found == [
            *(text.replace("@", "[redacted]") for text in ECHOES),
            *(text.replace("@", spelt) for text in NO_ECHOES),
        ]


@pytest.mark.slow
def test_a_login_with_a_word_leaves_it_only_in_prose(crawler, site):
    form = "<form method=post><input name=wer><input type=password name=geheim></form>"
    text, posted = f"{prose('home')} The harbour is calm.", []

    def serve(request):
        if request.path == "/login" and not request.body:
            return Page(form)
        if request.path == "/login":
            posted.append(request.body.decode())
            headers = {"Location": "/", "Set-Cookie": "sid=q8w7e6r5t4", "X-Posted": posted[0]}
            return Page(posted[0], status=302, headers=headers)
        if "sid=" not in request.headers.get("Cookie", ""):
            return Page(form, status=401)
        return Page(f"<title>home</title><main><p>{text}</p></main><!-- {posted[0]} -->")

    site.routes = {"/": serve, "/login": serve}
    login = {"url": site.url("/login"), "fields": {"wer": "bot", "geheim": "harbour"}}
    crawler(site={"seeds": site.url("/"), "login": login})
    assert crawler.column("SELECT text FROM documents") == [text]
    stored = stored_bytes(crawler)
    assert b"geheim=[redacted]" in stored and b"=harbour" not in stored


def test_a_planted_link_is_given_no_secret():
    secrets = [Secret("sid", "abc123")]
    for query in ("q=[redacted-sid]", "to=http://b.test/?x=[redacted-sid]", "x=a[redacted-sid]"):
        assert "abc123" not in restore(f"http://a.test/?{query}", secrets)


@pytest.mark.slow
def test_links_and_text_are_right_and_no_secret_is_stored(crawler, site, tmp_path):
    key, file = "AKIA/abc+def/ghi", tmp_path / "cookies.txt"
    basic = b64encode(f"bot:{PASSWORD}".encode()).decode()
    sessions = ["qwfpgjluyarstdhneio", "zxcvbkmqwfpgjluyars"]

    def serve(request):
        session = request.headers["Cookie"].partition("session=")[2].partition(";")[0]
        said = json.dumps([*map(request.headers.get, ["Cookie", *headers]), PASSWORD])
        links = f"/org/{ORG}/a", f"/b?session={session}&api_key={quote(key, safe='')}", "/echo"
        pages = {
            "/": article("home", *links),
            links[0]: article("a", text=f"{prose('a')} It belongs to {ORG}."),
            links[1]: article("b"),
            "/echo": Page(f"<title>echo</title><pre>{html.escape(said)}</pre><!-- {said} -->"),
        }
        return pages.get(request.path, Page(status=404))

    site.fallback = serve
    headers = {"X-Api-Key": key, "Authorization": f"Basic {basic}"}
    policy = {"seeds": site.url("/"), "cookies": file, "headers": headers}
    for session in sessions:
        cookies = {"last_org": ORG, "theme": "harbour", "session": session}
        file.write_text(
            "".join(f"127.0.0.1\tFALSE\t/\tFALSE\t0\t{n}\t{v}\n" for n, v in cookies.items())
        )
        summary = crawler(site=policy, refresh=True)
        assert (summary.requests, summary.failed, summary.changed) == (4, 0, 0)
    assert run_command("reprocess", "--store", crawler.store).returncode == 0
    texts = dict(crawler.sql("SELECT title, text FROM pages"))
    assert (texts["a"], texts["b"]) == (f"{prose('a')} It belongs to {ORG}.", prose("b"))
    everything = stored_bytes(crawler)
    assert [one for one in (*sessions, "AKIA", basic, "ss/w") if one.encode() in everything] == []


def test_a_key_that_is_part_of_the_seed_keeps_its_links_in_scope(crawler, site):
    site.routes = {f"/{ORG}/": article("home", f"/{ORG}/a"), f"/{ORG}/a": article("a")}
    crawler(site={"seeds": site.url(f"/{ORG}/"), "scope": "prefix", "headers": {"X-Key": ORG}})
    assert set(crawler.column("SELECT url FROM documents")) == set(map(site.url, site.routes))


@pytest.mark.slow
def test_a_rendered_apps_tokens_work_and_are_not_stored(crawler, site, tmp_path, monkeypatch):
    need(shutil.which("chromium"), "chromium")
    monkeypatch.setattr("nightcrawl.flows.run.fetching._LONGEST", 2.0)
    key, access, refresh, unnamed = (f"{name}-9f8e7d6c5b4a39281706" for name in "karu")
    code = """(async () => {
        const grant = await (await fetch("/api/token")).json();
        const other = await (await fetch("/api/other")).text();
        await fetch("/posts/7/delete").catch(() => 0);
        const headers = {"X-Auth-Token": grant.access_token, Authorization: `Bearer ${other}`};
        const body = JSON.stringify({key, other});
        const data = await fetch(`/api/data?t=${other}`, {method: "POST", headers, body});
        m.innerHTML = `<p>${await data.text()}</p><a href="/file?t=${other}">File</a>`;
    })()"""

    def data(request):
        time.sleep(2)  # past the lease's end, so that another lease follows the link
        sent = request.headers["X-Auth-Token"], request.headers["Authorization"]
        is_right = sent == (access, f"Bearer {unnamed}") and key.encode() in request.body
        return Page(prose("data") if is_right else "No", content_type="text/plain")

    grant = json.dumps({"access_token": access, "refresh_token": refresh})
    site.routes = {
        "/": Page(
            f'<title>t</title><main id=m></main><script>const key = "{key}"; {code}</script>'
        ),
        "/api/token": Page(grant, content_type="application/json"),
        "/api/other": Page(unnamed, content_type="text/plain"),
        f"/api/data?t={unnamed}": data,
        f"/file?t={unnamed}": article("file"),
    }
    crawler(site={"seeds": site.url("/"), "headers": {"X-Api-Key": key}, "render": "auto"})
    texts = " ".join(crawler.column("SELECT text FROM documents"))
    assert prose("data") in texts and prose("file") in texts
    assert "/posts/7/delete" not in site.paths()
    run_command("export", "-o", wacz := tmp_path / "all.wacz", "--store", crawler.store)
    with zipfile.ZipFile(wacz) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    exported = b"".join(gzip.decompress(v) if n.endswith(".gz") else v for n, v in members.items())
    for kept in exported, stored_bytes(crawler):
        assert prose("data").encode() in kept
        assert [one for one in (key, access, refresh, unnamed) if one.encode() in kept] == []
