import pytest

from tests.tasks.extract.html.pages import PROSE, extract

FORM = '<form><label>Name</label><input name="u"><input type="password"><button>Go</button></form>'
POLISH = '<form><label>Hasło</label><input type="password"><button>Zaloguj się</button></form>'
ESSAY = """<p>Half of the links in my thesis are dead. I wrote to each author, and four of them
    still had a copy in a drawer.</p>"""
HELP = """<p>Use the name on your library card. The password is the one that came by post, and you
    can change it at the desk.</p>"""
DATED = '<meta property="article:published_time" content="2020-01-02">'
SCRIPT = '<script src="/app.js"></script>'


@pytest.mark.parametrize(
    ("quality", "title", "body"),
    [
        ("ok", "How captchas work", f"<h1>Are you a robot?</h1>{PROSE}<p class=g-recaptcha>"),
        ("ok", "404 Not Found - HTTP reference", f"<h1>404 Not Found</h1>{PROSE}"),
        ("ok", "Harbour news", f"<header><h1>Log in</h1>{FORM}</header>{PROSE}"),
        ("ok", "Shop", "".join(f"<p>Kettle {n} £{n}.50 Buy now Free delivery" for n in range(60))),
        ("ok", "Log", "<p>backup finished without errors</p>" * 80),
        ("ok", "Medicine", f"<p>Viagra and Cialis need a prescription.</p>{PROSE}"),
        ("thin", "Page not found: a history", "<p>It began at CERN.</p>"),
        ("thin", "Hours", f"<header>Log in {FORM}</header><p>Open 9 to 5.</p>{SCRIPT}"),
        ("thin", "Room 404", "<h1>Room 404</h1><p>The key was not found.</p>"),
        ("thin", "Page 404", "<p>This is page 404.</p>"),
        ("thin", "Item | 404", "<h1>404</h1><p>A kettle in blue enamel, two litres.</p>"),
        ("thin", "Just a moment", "<p>A poem.</p>"),
        ("thin", "Contact", f"<p>Write to us.</p><div class=g-recaptcha></div>{SCRIPT}"),
        ("thin", "Contact", "<p>Write to us.</p><form>Are you a robot?<input></form>"),
        ("thin", "Notes", "<p>Our page not found errors are fixed.</p>"),
        ("thin", "Hi", f"<noscript>Please enable JavaScript.</noscript><p>We moved.</p>{SCRIPT}"),
        ("thin", "Page not found", f"<h1>Page not found</h1>{ESSAY}"),
        ("thin", "Page not found", f"{DATED}<h1>Page not found</h1><p>A poem.</p>"),
        ("thin", "Are you a robot?", f"<h1>Are you a robot?</h1>{ESSAY}"),
        ("thin", "Log in", f"<header>{FORM}</header><h1>Log in</h1>{HELP}"),
        ("thin", "Help", f"<p>You must be logged in to view this page.</p>{HELP}"),
        ("ok", "Log in", f"<main><h1>Log in</h1>{HELP}{ESSAY}{FORM}</main>"),
        ("thin", "Godziny", f"<div>{POLISH}</div><h1>Godziny</h1><p>Od 9 do 17.</p>"),
        ("thin", "Godziny", f"<p>Zaloguj się</p>{POLISH}<main><p>Od 9 do 17.</p></main>"),
        ("empty", "Blank", ""),
        ("spam", "Pills", "<p>buy cheap viagra online casino bonus best payday loans</p>" * 20),
        ("spam", "Shoes", "<p>cheap shoes best shoes buy shoes discount shoes</p>" * 30),
        ("needs_javascript", "App", f'<div id="root"></div>{SCRIPT}'),
        ("needs_javascript", "App", f"<noscript>Enable JavaScript</noscript>Loading…{SCRIPT}"),
        ("needs_javascript", "App", f'<h1>App</h1><div id="app"></div>{SCRIPT}'),
        ("soft_404", "Page not found | Shop", "<p>Try the search box.</p>"),
        ("soft_404", "404", "<h1>404</h1>"),
        ("soft_404", "Shop", "<p>Sorry, the page you’re looking for doesn’t exist.</p>"),
        ("soft_404", "쇼핑몰", "<h1>페이지를 찾을 수 없습니다.</h1>"),
        ("challenge", "Just a moment...", f'<div id="challenge-form"></div>{SCRIPT}'),
        ("challenge", "a.test", "<h1>a.test</h1><p>Checking your browser before accessing it.</p>"),
        ("login", "Sign in · Shop", f"<h1>Welcome back</h1>{FORM}"),
        ("login", "Logowanie", f"<p>Musisz się zalogować, aby to zobaczyć.</p>{POLISH}"),
        ("login", "Giriş", f"<main><h1>Üyeler</h1><p>Bu sayfa üyelere özeldir.</p>{FORM}</main>"),
        ("login", "Forum", "<p>You must be logged in to view this page.</p>"),
    ],
)
def test_quality(quality: str, title: str, body: str) -> None:
    assert extract(body, f"<title>{title}</title>").quality == quality
