import hashlib
import os
import shutil
import time
from pathlib import Path

from tests.applications.base import (
    LONG_AGO,
    PASSWORD,
    PHP,
    Application,
    call,
    neighbours,
    paragraphs,
    php_literal,
)

_FOLDERS = "pages attic meta media media_attic media_meta cache index locks log tmp"


class DokuWiki(Application):
    """As it comes, it marks a page noindex for five days after each edit."""

    root = Path("/usr/share/dokuwiki")

    def install(self):
        conf, data = self.folder / "conf", self.folder / "data"
        shutil.copytree("/etc/dokuwiki", conf)
        for name in _FOLDERS.split():
            (data / name).mkdir(parents=True)
        (conf / "acl.auth.php").write_text("* @ALL 1\n* @user 8\n")
        (conf / "local.php").write_text(
            f"<?php $conf['title'] = 'Handbook'; $conf['savedir'] = '{data}'; $conf['useacl'] = 1;"
            "$conf['updatecheck'] = 0; $conf['dnslookups'] = 0;"
        )
        self._define = f"define('DOKU_CONF', '{conf}/');"
        index = "\n".join(f"  * [[{_id(title)}|{title}]]" for title in self.titles)
        start = f"====== Start ======\nWelcome to the handbook.\n\n{index}"
        for title, text in ({t: self._source(t) for t in self.titles} | {"start": start}).items():
            (data / "pages" / f"{_id(title)}.txt").write_text(text)
        self.date(LONG_AGO)
        self.pages = {title: self.url(title) for title in ("start", *self.titles)}
        self.serve(self.root, f"{self._define} return false;")

    def make_private(self):
        """And German. Returns the login."""
        (self.folder / "conf/acl.auth.php").write_text("* @ALL 0\n* @user 8\n")
        user = f"bot:{hashlib.md5(PASSWORD.encode()).hexdigest()}:Bot:bot@example.test:user\n"
        (self.folder / "conf/users.auth.php").write_text(user)
        with (self.folder / "conf/local.php").open("a") as settings:
            settings.write("$conf['lang'] = 'de'; $conf['auth_security_timeout'] = 0;")
        fields = {"u": "bot", "p": PASSWORD}
        return {"url": f"{self.origin}/doku.php?id=start&do=login", "fields": fields}

    def end_sessions(self):
        (self.folder / "data/meta/_htcookiesalt2").unlink()

    def url(self, title):
        return f"{self.origin}/doku.php?id={_id(title)}"

    def date(self, seconds):
        for page in (self.folder / "data/pages").iterdir():
            os.utime(page, (seconds, seconds))

    def edit(self, title, addition):
        self._save(title, self._source(title, addition))

    def delete(self, title):
        self._save(title, "")

    def settle(self):
        """Have the five days pass."""
        with (self.folder / "conf/local.php").open("a") as settings:
            settings.write("$conf['indexdelay'] = 0;")
        time.sleep(2.1)  # PHP looks that often for a file that has changed

    def _source(self, title, addition=""):
        first, second, third = paragraphs(title)
        links = "\n".join(f"  * [[{_id(t)}|{t}]]" for t in neighbours(title, self.titles))
        return (
            f"====== {title} ======\n{first}\n\n===== Details =====\n{second}\n\n"
            f"{third} {addition}\n\n===== See also =====\n{links}\n"
        )

    def _save(self, title, text):
        call(
            *PHP,
            text=f"<?php {self._define} define('DOKU_INC', '{self.root}/'); define('NOSESSION', 1);"
            "require DOKU_INC . 'inc/init.php';"
            f"saveWikiText('{_id(title)}', {php_literal(text)}, 'edit');",
        )


def _id(title):
    return title.lower().replace(" ", "_")
