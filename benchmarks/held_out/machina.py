"""django-machina 1.3.1 from PyPI, a forum, in French: 30 topics in two boards."""

import re
from pathlib import Path

import rig

SETTINGS = """
from machina import MACHINA_MAIN_STATIC_DIR, MACHINA_MAIN_TEMPLATE_DIR

SECRET_KEY, ALLOWED_HOSTS, ROOT_URLCONF = "only-on-loopback", ["127.0.0.1"], "urls"
LANGUAGE_CODE, TIME_ZONE, USE_TZ = "fr", "UTC", True
STATIC_URL, STATICFILES_DIRS = "/static/", [MACHINA_MAIN_STATIC_DIR]
INSTALLED_APPS = [
    *(f"django.contrib.{name}" for name in "admin auth contenttypes sessions".split()),
    *("django.contrib.messages", "django.contrib.staticfiles"),
    *("mptt", "haystack", "widget_tweaks", "machina", "machina.apps.forum"),
    *(f"machina.apps.forum_{name}" for name in (
        "conversation", "conversation.forum_attachments", "conversation.forum_polls", "feeds",
        "moderation", "search", "tracking", "member", "permission",
    )),
]
MIDDLEWARE = [
    "django.contrib.sessions.middleware.SessionMiddleware",
    "django.middleware.common.CommonMiddleware",
    "django.middleware.csrf.CsrfViewMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
    "django.contrib.messages.middleware.MessageMiddleware",
    "machina.apps.forum_permission.middleware.ForumPermissionMiddleware",
]
TEMPLATES = [{
    "BACKEND": "django.template.backends.django.DjangoTemplates",
    "DIRS": [MACHINA_MAIN_TEMPLATE_DIR],
    "APP_DIRS": True,
    "OPTIONS": {"context_processors": [
        "django.template.context_processors.request",
        "django.contrib.auth.context_processors.auth",
        "django.contrib.messages.context_processors.messages",
        "machina.core.context_processors.metadata",
    ]},
}]
DATABASES = {"default": {"ENGINE": "django.db.backends.sqlite3", "NAME": "db.sqlite"}}
CACHES = dict.fromkeys(
    ("default", "machina_attachments"), {"BACKEND": "django.core.cache.backends.locmem.LocMemCache"}
)
HAYSTACK_CONNECTIONS = {
    "default": {"ENGINE": "haystack.backends.whoosh_backend.WhooshEngine", "PATH": "index"}
}
DEFAULT_AUTO_FIELD = "django.db.models.AutoField"
EMAIL_BACKEND = "django.core.mail.backends.dummy.EmailBackend"
LOGIN_URL, MACHINA_FORUM_NAME = "/admin/login/", "Le forum de la vallée"
"""
URLS = """
from django.contrib import admin
from django.urls import include, path

urlpatterns = [path("admin/", admin.site.urls), path("", include("machina.urls"))]
"""
PRELUDE = """
import django
django.setup()
from machina.apps.forum.models import Forum
from machina.apps.forum_conversation.models import Post, Topic
"""
BOARDS = """
from django.core.management import call_command
from machina.apps.forum_permission.shortcuts import assign_perm
from django.contrib.auth.models import AnonymousUser

call_command("migrate", verbosity=0)
group = Forum.objects.create(name="Entraide", type=Forum.FORUM_CAT)
for name, description in (
    ("Serveurs", "Installation et entretien de nos machines."),
    ("Postes de travail", "Tout ce qui se passe sur le bureau."),
):
    Forum.objects.create(name=name, description=description, type=Forum.FORUM_POST, parent=group)
for permission in "can_see_forum", "can_read_forum":
    assign_perm(permission, AnonymousUser())
"""
STORE = """
import json, sys
from datetime import datetime, timezone
from django.contrib.auth.models import User
from django.db import transaction
from django.urls import reverse

def user(name):
    return User.objects.get_or_create(username=name)[0]

def post(topic, subject, author, text, seconds):
    made = Post.objects.create(topic=topic, subject=subject, poster=user(author), content=text)
    moment = datetime.fromtimestamp(seconds, timezone.utc)
    Post.objects.filter(pk=made.pk).update(created=moment, updated=moment)

boards, ids = list(Forum.objects.filter(type=Forum.FORUM_POST)), []
with transaction.atomic():
    for item in json.load(sys.stdin):
        title = "[Résolu] " * item["closed"] + item["title"]
        if item["id"]:
            first = Topic.objects.get(pk=item["id"][0]).first_post
            if (first.subject, first.content.raw) != (title, item["body"]):
                first.subject, first.content, first.updated_by = title, item["body"], first.poster
                first.updates_count += 1
                first.save()
            topic = Topic.objects.get(pk=item["id"][0])
        else:
            topic = Topic.objects.create(
                forum=boards[len(ids) % 4 == 3], poster=user(item["author"]), subject=title,
                type=Topic.TOPIC_POST, status=Topic.TOPIC_UNLOCKED,
            )
            post(topic, title, item["author"], item["body"], item["date"])
            Topic.objects.filter(pk=topic.pk).update(created=topic.posts.get().created)
            topic.refresh_from_db()
        for reply in item["replies"][topic.posts.count() - 1 :]:
            post(topic, f"Re: {title}", reply["author"], reply["text"], reply["date"])
        topic.update_trackers()
        place = topic.forum.slug, topic.forum.pk, topic.slug, topic.pk
        ids.append([topic.pk, reverse("forum_conversation:topic", args=place)])
print("ids=" + json.dumps(ids))
"""
POSTS_A_PAGE = 15


class Machina(rig.App):
    name, language, types = "machina", "fr-FR", ("topic",) * 30

    def install(self) -> None:
        packages = "django-machina==1.3.1", "Django>=4.2,<4.3", "whoosh", "setuptools<80"
        self.python: Path = rig.venv(self.name, *packages) / "python"

    def setup(self) -> None:
        self.env = {"DJANGO_SETTINGS_MODULE": "settings", "PYTHONPATH": str(self.dir)}
        (self.dir / "settings.py").write_text(SETTINGS, encoding="utf-8")
        (self.dir / "urls.py").write_text(URLS)
        self.call(self.python, "-c", PRELUDE + BOARDS)

    def command(self) -> list[object]:
        address = f"127.0.0.1:{self.port}"
        return [self.python, "-m", "django", "runserver", "--noreload", "--insecure", address]

    def store(self, articles: list[rig.Article]) -> None:
        self.script(self.python, "-c", PRELUDE + STORE, articles=articles)

    def remove(self, article: rig.Article) -> None:
        self.call(self.python, "-c", f"{PRELUDE}Topic.objects.get(pk={article.id[0]}).delete()")

    def path(self, article: rig.Article) -> str:
        return article.id[1]

    def paths(self, article: rig.Article) -> list[str]:
        later = range(2, len(article.replies) // POSTS_A_PAGE + 2)
        return [self.path(article), *(f"{self.path(article)}?page={page}" for page in later)]

    def kind(self, url: str) -> rig.Article | str:
        """Each page of a topic counts as the topic, and each page of a board as the board."""
        path, query = rig.split(url)
        if set(query) - {"page"}:
            return "junk"
        if path == "/":
            return "home"
        if re.fullmatch(r"/forum/[^/]+/", path):
            return "category"
        topic = re.fullmatch(r"/forum/[^/]+/topic/[^/]+-(\d+)/", path)
        known = self.articles + self.deleted
        return next((one for one in known if topic and one.id[0] == int(topic[1])), "junk")


APP = Machina
