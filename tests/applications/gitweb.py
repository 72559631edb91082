from pathlib import Path

from tests.applications.base import TITLES, Application, call, paragraphs

_ROUTING = """
if ($path != '/') return false;
$environment = getenv() + array_filter($_SERVER, 'is_string') + ['GATEWAY_INTERFACE' => 'CGI/1.1'];
$environment['SCRIPT_NAME'] = '/';
$script = proc_open(['./gitweb.cgi'], [1 => ['pipe', 'w']], $pipes, $_SERVER['DOCUMENT_ROOT'],
    $environment);
while ($line = trim(fgets($pipes[1]))) header(preg_replace('/^Status:/', 'HTTP/1.1', $line));
fpassthru($pipes[1]);
proc_close($script);
"""


class Gitweb(Application):
    """Every page says nofollow. So the seed is all that a polite crawl may have."""

    root = Path("/usr/share/gitweb")
    programs = ("php", "git", "perl")
    titles = TITLES[:10]

    def install(self):
        self._work = self.folder / "projects/handbook"
        self._work.mkdir(parents=True)
        self._git("init")
        for title in self.titles:
            self.edit(title, "")
        config = self.folder / "gitweb.conf"
        config.write_text(f"$projectroot = '{self._work.parent}';")
        self.pages = {"Projects": self.seed}
        self.serve(self.root, _ROUTING, GITWEB_CONFIG=str(config))

    def edit(self, title, addition):
        text = "\n\n".join(paragraphs(title))
        (self._work / f"{title.replace(' ', '-')}.txt").write_text(f"{text} {addition}\n")
        self._git("add", ".")
        self._git("commit", "-m", f"Write about {title}")

    def settle(self):
        pass

    def _git(self, *arguments):
        who = "-c", "user.name=Handbook", "-c", "user.email=admin@example.test"
        call("git", "-C", self._work, *who, *arguments)
