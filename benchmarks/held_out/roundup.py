"""Roundup 2.6.0 from PyPI, an issue tracker, in Russian with its classic template: 30 issues."""

import html
import re
from pathlib import Path

import rig

LANGUAGE = "ru-RU"
rig.SHORT[LANGUAGE] = ["Спасибо, с {} всё заработало.", "У меня на {} то же самое.", "Что с {}?"]
rig.NAMED[LANGUAGE] = ("Эту машину мы зовём {}.", "Она работает уже {} дней.")

SERVE = """
import sys
from socketserver import ThreadingMixIn
from wsgiref.simple_server import WSGIServer, make_server
from roundup.cgi.wsgi_handler import RequestDispatcher

class Server(ThreadingMixIn, WSGIServer):
    pass

application = RequestDispatcher("tracker", feature_flags={"cache_tracker": False})
make_server("127.0.0.1", int(sys.argv[1]), application, Server).serve_forever()
"""
PRELUDE = """
import json, sys, time
from roundup import date, instance

db = instance.open("tracker").open("admin")
"""
STORE = """
def act_as(name, seconds):
    if not db.user.stringFind(username=name):
        db.user.create(username=name, realname=name.capitalize(), roles="User")
    db.setCurrentUser(name)
    return date.Date(time.gmtime(seconds))

def backdate(kind, number, moment, *columns):
    for column in columns:
        stamp = moment.serialise()
        db.sql(f"update _{kind} set _{column} = ? where id = ?", (stamp, number))

def message(author, text, seconds):
    moment = act_as(author, seconds)
    number = db.msg.create(author=db.getuid(), content=text, date=moment)
    backdate("msg", number, moment, "creation", "activity")
    return number, moment

ids = []
for item in json.load(sys.stdin):
    if issue := item["id"]:
        first = min(db.issue.get(issue, "messages"), key=int)
        if db.msg.get(first, "content") != item["body"]:
            db.msg.set(first, content=item["body"])
        if item["closed"]:
            db.issue.set(issue, status=db.status.lookup("resolved"))
    else:
        first, moment = message(item["author"], item["body"], item["date"])
        priority = str(len(ids) % 4 + 2)
        issue = db.issue.create(title=item["title"], messages=[first], priority=priority)
        backdate("issue", issue, moment, "creation", "activity")
    for reply in item["replies"][len(db.issue.get(issue, "messages")) - 1 :]:
        number, moment = message(reply["author"], reply["text"], reply["date"])
        db.issue.set(issue, messages=[*db.issue.get(issue, "messages"), number])
        backdate("issue", issue, moment, "activity")
    ids.append(issue)
db.commit()
print("ids=" + json.dumps(ids))
"""


def handbook(pattern: str, shortest: int, longest: int) -> list[str]:
    """What `pattern` matches in the Russian Debian Administrator's Handbook, as plain text."""
    found = []
    for path in sorted(Path("/usr/share/doc/debian-handbook/html", LANGUAGE).glob("sect.*.html")):
        for markup in re.findall(pattern, path.read_text(encoding="utf-8"), re.DOTALL):
            text = " ".join(html.unescape(re.sub("<[^>]+>", "", markup)).split())
            found.append(re.sub(r"^[\dA-Z.]+\. ", "", text))
    plain = (text for text in dict.fromkeys(found) if not re.search(r"[<>&@/\\]| the ", text))
    return [text for text in plain if shortest < len(text) < longest and re.search("[а-я]", text)]


class Roundup(rig.App):
    name, types, threaded = "roundup", ("issue",) * 30, ("issue",)

    def install(self) -> None:
        self.bin: Path = rig.venv(self.name, "roundup==2.6.0")

    def library(self) -> list[rig.Article]:
        """The rig has no Russian prose of its own."""
        self.language = LANGUAGE
        self.prose = handbook(r'<div class="para">(.*?)</div>', 180, 500)
        self.titles = handbook(r'<h[23] class="title">(.*?)</h[23]>', 20, 60)
        self.random.shuffle(self.prose)
        self.random.shuffle(self.titles)
        self.same = "\n\n".join(self.prose.pop() for _ in range(3))
        return super().library()

    def setup(self) -> None:
        self.env = {"PYTHONUTF8": "1"}
        options = {
            "tracker_web": f"{self.url}/",
            "tracker_language": "ru",
            "mail_domain": "example.invalid",
            "mail_host": "127.0.0.1",
            "mail_debug": self.dir / "mail",  # a file that takes the place of sending
        }
        admin = self.bin / "roundup-admin", "-i", "tracker"
        given = ",".join(f"{name}={value}" for name, value in options.items())
        self.call(*admin, "install", "classic", "sqlite", given)
        self.call(*admin, "initialise", "only-on-loopback")

    def command(self) -> list[object]:
        return [self.bin / "python", "-c", SERVE, self.port]

    def store(self, articles: list[rig.Article]) -> None:
        self.script(self.bin / "python", "-c", PRELUDE + STORE, articles=articles)

    def remove(self, article: rig.Article) -> None:
        code = f"{PRELUDE}db.issue.destroy('{article.id}'); db.commit()"
        self.call(self.bin / "python", "-c", code)

    def path(self, article: rig.Article) -> str:
        return f"/issue{article.id}"

    def kind(self, url: str) -> rig.Article | str:
        """An issue's page shows all its messages in full, so a message's own page is junk."""
        path, query = rig.split(url)
        if query:
            return "junk"
        if path in ("/", "/index"):
            return "home"
        if path == "/issue":
            return "category"
        issue = re.fullmatch(r"/issue(\d+)", path)
        return self.find("issue", issue[1]) if issue else "junk"


APP = Roundup
