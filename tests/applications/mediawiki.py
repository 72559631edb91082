from pathlib import Path
from xml.sax.saxutils import escape

from tests.applications.base import PASSWORD, PHP, Application, call, neighbours, paragraphs


class MediaWiki(Application):
    root = Path("/usr/share/mediawiki")

    def install(self):
        self._config = {"MW_CONFIG_FILE": str(self.folder / "LocalSettings.php")}
        self._script(
            "install", "--dbtype=sqlite", f"--dbpath={self.folder}/db", f"--confpath={self.folder}",
            f"--server={self.origin}", "--scriptpath=", "--skins=Vector",
            "--pass=only-for-tests", "Handbook", "Admin",
        )  # fmt: skip
        with (self.folder / "LocalSettings.php").open("a") as settings:
            settings.write(
                "\n$wgPingback = false; $wgUseInstantCommons = false; $wgJobRunRate = 0;"
                f"$wgCacheDirectory = '{self.folder}/cache';"
            )
        dump = "".join(
            f"<page><title>{title}</title><ns>0</ns><revision>"
            "<timestamp>2023-11-14T22:13:20Z</timestamp>"
            "<contributor><username>Admin</username></contributor>"
            f"<text>{escape(self._source(title))}</text></revision></page>"
            for title in self.titles
        )
        self._script("importDump", text=f'<mediawiki version="0.11">{dump}</mediawiki>')
        index = "\n".join(f"* [[{title}]]" for title in self.titles)
        self._script("edit", "Main Page", text=f"Welcome to the handbook.\n\n{index}")
        self._script("runJobs")
        self.pages = {title: self.url(title) for title in ("Main Page", *self.titles)}
        self.serve(self.root, **self._config)

    def make_private(self):
        """And Korean. Returns the login."""
        with (self.folder / "LocalSettings.php").open("a") as settings:
            settings.write("$wgGroupPermissions['*']['read'] = false; $wgLanguageCode = 'ko';")
        self._script("createAndPromote", "Bot", PASSWORD)
        fields = {"wpName": "Bot", "wpPassword": PASSWORD}
        return {"url": f"{self.origin}/index.php?title=Special:UserLogin", "fields": fields}

    def end_sessions(self):
        self._script("invalidateUserSessions", "--user", "Bot")

    def url(self, title):
        return f"{self.origin}/index.php/{title.replace(' ', '_')}"

    def edit(self, title, addition):
        self._script("edit", title, text=self._source(title, addition))

    def move(self, title, to):
        self._script("moveBatch", text=f"{title}|{to}\n")

    def delete(self, title):
        self._script("deleteBatch", text=f"{title}\n")

    def settle(self):
        self._script("runJobs")

    def _source(self, title, addition=""):
        first, second, third = paragraphs(title)
        links = "\n".join(f"* [[{other}]]" for other in neighbours(title, self.titles))
        return (
            f"{first}\n\n== Details ==\n{second}\n\n{third} {addition}\n\n== See also ==\n{links}"
            f"\n\n[[Category:{title.split()[1].capitalize()}]]"
        )

    def _script(self, name, *arguments, text=None):
        call(*PHP, self.root / f"maintenance/{name}.php", *arguments, text=text, **self._config)
