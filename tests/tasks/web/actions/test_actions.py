"""Addresses and links, as they are judged for a crawl with credentials."""

from urllib.parse import quote

import pytest

from nightcrawl.tasks.web.links.page import extract_links
from nightcrawl.tasks.web.session.actions import refusal

SITE = "http://a.test"
ADDRESSES = {
    "logout": """/cikis /çıkış /wyloguj-sie /Account/LogOff /user.logout /logout.php?all=1 /?logout
        /index.php?route=account/logout /?q=user/logout /ucp.php?mode=logout /index.php?page=logout
        /wiki/Spezial:Abmelden /index.php?title=Служебная:Выход /vyhod /dang-xuat /kirjaudu_ulos
        /auth/tuichu /ログアウト /wiki/logout /j_spring_security_logout /#/logout /logout/all
        /tr/cikis /uye/cikis/ /tienda/salir.php /index.php/sair /exit/1a2b3c4d5e /?sayfa=cikis
        /session/end /session/destroy /sessions/destroy /auth/exit /api/v1/auth/leave /session_kill
        /sesion/cerrar /oturum/kapat /Sitzung/Beenden /sign/out /connect/endsession /myapp/cikis
        /apps/crm/esci /loja/sair /webapp/keluar /v2/salir /usuari/sortir /ca/sortir""",
    "action": """/delete?id=7 /posts/7/delete /index.php?title=A&action=delete /unsubscribe?u=x
        /cart/add?item=3 /cart/add/3 /?add-to-cart=3 /orders/7/cancel /requests/7/approve/
        /notifications/mark-all-read /notifications/markAllAsRead /delete_user.php /deletePost?id=1
        /account/delete-account /issues/7/close /posts/7/archive /vote?post=7 /like/7 /x?do=lock
        /index.php?r=post/delete&id=7 /list?remove_item=abc /beitrag/7/loeschen /posts/7/удалить
        /x?op=delpost /x?task=article.publish /docs/7/delete /wiki/Page/delete /x?_token=a
        /x?csrfmiddlewaretoken=a /x?nonce=1 /follow/alice /todos/7/toggle-done
        /notifications/read-all /posts/2021/delete /sessions/7/destroy /users/alice/follow
        /doku.php?id=a&do=edit /wp-admin/post-new.php /files/delete/a.png /reset-api-key
        /regenerate-token /revoke-access/3 /rotate_secret /resetApiKey /rotate-signing-keys
        /api-keys/rotate /api-key-reset /?reset_api_key=1 /regenerar-clave-api /clear-cache
        /settings/unlink-github-account /revoke-grant/3 /delete-widget?id=3 /disable-2fa
        /apps/7/reset-client-secret /resend-invitation /api-schluessel-zuruecksetzen""",
    None: """/blog/deleting-a-user /docs/how-to-cancel-your-subscription /docs/delete-a-user
        /wiki/Delete /wiki/Logout /wiki/Delete_key /docs/sql/delete /docs/auth/logout.html
        /help/delete-account /questions/7/remove-duplicates /archive /archive/2020 /archive/7
        /blog/2020/archive /watch?v=12345 /search?q=delete /doku.php?id=delete /index.php/Delete
        /index.php?title=Delete /login?next=/posts/7/delete /list?start=20&token=abc
        /icons/logout.svg /js/delete.js?v=1 /wp-admin/edit.php?paged=2
        /blog-outline /catalog-offers /cancellation-policy /issues?status=closed /posts/7/history
        /index.php?title=A&action=history /tags/unsubscribe /?show_deleted=1 /news/7/brexit
        /sortir /formulare/abmeldung /surat/keluar /bible/exodos /salir/restaurantes /exit/north
        /docs/how-to-reset-your-api-key /reset-your-api-key /docs/reset-api-key?lang=en
        /docs/3/rotate-signing-keys /2020/05/reset-api-key /questions/7/reset-api-key
        /t/remove-duplicates/123 /delete-facebook-account /remove-key-from-dict /create-rest-api
        /rotate-pdf /api/refresh-token /chapter/end /sessions/keynote
        /news/yerel/cikis /start/create-project /fr/sortir /ca/fr/sortir
        /forum/sortir /buy-tickets""",
}
LINKS = {
    "logout": [
        *(
            f">{text}"
            for text in ("Wyloguj się", "サインアウト", "Disconnect", "ÇIKIŞ YAP", "लॉग आउट")
        ),
        ">Not bot? Sign out",
        ">Salir (ana)",
        ">Sign out of Acme",
        'aria-label="Logga ut">',
        'class="nav-link logout">Tschüss',
        '><i class="fa fa-sign-out-alt"></i>',
        '><img src="/i/logout.png">',
        '><span class="material-icons">logout</span>Sair',
    ],
    "action": [
        *(f">{text}" for text in ("Delete", "Mark all as read", "Cancel this order", "削除")),
        *(f">{text}" for text in ("Remove from list", "Удалить сообщение", "この投稿を削除")),
        ">Delete “Harbour plan”",
        'title="Unsubscribe">✕',
        'data-confirm="Sure?">Go',
        'data-turbo-confirm="Sure?">Go',
        "onclick=\"return confirm('Sure?')\">Go",
        'data-method="post">Go',
        'hx-post="/x">Go',
        '><svg><use xlink:href="#icon-trash"></use></svg>',
    ],
    "button": [
        'data-method="delete" data-confirm="Sure?">Delete',
        'data-turbo-method="patch">Go',
        'hx-delete="/x">Go',
        'role="button">Do it',
        ">Cancel",
        ">Follow",
        ">Reset API key",
    ],
    None: [
        *(f">{text}" for text in ("Deleting a user", "Delete a user", "Archive", "How to log out")),
        *(f">{text}" for text in ("Watch list", "Update from the chair", "Remove old API")),
        *(f">{text}" for text in ("Exit, Voice, and Loyalty", "Sortir", "Surat Keluar")),
        *(f">{text}" for text in ("Exit (1996)", "Exit from the union")),
        *(f">{text}" for text in ("Удалить «Яндекс» с телефона", "Delete “Facebook”: why I left")),
        'class="blog-outline">Outline',
        'role="button">Read more',
        'data-method="get">Go',
        'title="Confirm your address by email">Go',
        '><i class="fa fa-trash"></i> Old mail',
    ],
}


def reason(markup, include=()):
    page = extract_links(markup.encode(), None, f"{SITE}/a/page", max_links=9, requisites=False)
    [link] = page.links
    return (found := refusal(link.url, link.action, include)) and found.reason


@pytest.mark.parametrize("wanted", ADDRESSES)
def test_an_address_shows_what_it_is(wanted):
    paths = ADDRESSES[wanted].split()
    found = {path: refusal(SITE + quote(path, "/?&=:#"), None) for path in paths}
    assert {path: one and one.reason for path, one in found.items()} == dict.fromkeys(paths, wanted)


@pytest.mark.parametrize("wanted", LINKS)
def test_a_link_shows_what_it_is(wanted):
    found = {rest: reason(f"<meta charset=utf-8><a href=/x/7 {rest}</a>") for rest in LINKS[wanted]}
    assert found == dict.fromkeys(LINKS[wanted], wanted)


@pytest.mark.parametrize(
    ("markup", "wanted"),
    [
        ("<a href=/x>Item</a><a href=/x data-confirm=?>Go</a><a href=/x>Item</a>", "action"),
        ("<a href=/x data-method=delete>Delete</a><a href=./../x>Item</a>", None),
        ("<a href=/wiki/Session>log out</a>", None),
        ("<a href=/docs/sql/delete title=DELETE>DELETE</a>", None),
        ("<a href=/post/#respond>Cancel reply</a>", "button"),
        ("<a href=/formulare/abmeldung>Abmeldung</a>", None),
        ("<a href=/leistungen/abmeldung-wohnsitz>Abmeldung</a>", None),
        ("<a href=/x?do=9>Abmeldung</a>", "logout"),
        ("<a href=/simpeg/keluar><i class=door></i></a>", "logout"),
        ("<a href=/bible/exodos><img src=cover.jpg></a>", None),
        ("<a href=/a/ onclick=confirm(1)>Discard</a>", "button"),
    ],
)
def test_the_words_of_a_link_cost_no_page(markup, wanted):
    assert reason(markup) == wanted


@pytest.mark.parametrize(
    ("page", "language", "href", "wanted"),
    [
        (SITE, "ca-ES", "/x/7", "logout"),
        (SITE, "ca", "/sortir", "logout"),
        (SITE, "ca", "/agenda/sortir", None),
        (SITE, "fr-CA", "/sortir", None),
        (f"{SITE}/ca/inici", "", "/x/7", "logout"),
        (f"{SITE}/?lang=ca", "", "/x/7", "logout"),
        ("http://a.cat/", "", "/x/7", "logout"),
        ("http://a.cat/", "fr", "/x/7", None),
        ("http://a.ca/", "", "/x/7", None),
    ],
)
def test_sortir_is_a_logout_only_in_catalan(page, language, href, wanted):
    markup = f'<html lang="{language}"><a href="{href}">Sortir</a>'.encode()
    [link] = extract_links(markup, None, page, max_links=9, requisites=False).links
    assert link.action == wanted


@pytest.mark.parametrize(
    ("link", "naming", "broad"),
    [
        ("/app/terms/delete>", "/terms/delete", "/app/.*"),
        ("/app/7 data-confirm=?>", "/app/7", "/app/"),
        ("/index.php?p=7>Delete", "p=7", r"index\.php"),
    ],
)
def test_only_an_include_that_names_it_overrides(link, naming, broad):
    markup = f"<a href={link}</a>"
    assert (reason(markup, [broad]), reason(markup, [broad, naming])) == ("action", None)
