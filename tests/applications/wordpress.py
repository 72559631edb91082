import getpass
import shutil
from pathlib import Path

from tests.applications.base import PHP, TITLES, Application, call, paragraphs, php_literal
from tests.crawler import wait_until
from tests.services import running

_ROUTING = """
if (is_file($_SERVER['DOCUMENT_ROOT'] . $path)) return false;
$_SERVER['SCRIPT_NAME'] = $_SERVER['PHP_SELF'] = '/index.php';
unset($_SERVER['PATH_INFO']);
require $_SERVER['DOCUMENT_ROOT'] . '/index.php';
"""


class WordPress(Application):
    root = Path("/usr/share/wordpress")
    programs = ("php", "mariadbd")
    titles = TITLES[:20]

    def install(self):
        self._site, database = self.folder / "site", self.folder / "db"
        options = "--no-defaults", f"--datadir={database}", f"--user={getpass.getuser()}"
        call("mariadb-install-db", *options, "--auth-root-authentication-method=normal")
        # Relative to its data, since a socket's path may be no longer than about 100 bytes.
        server = ["mariadbd", *options, "--skip-networking", "--socket=s"]
        self.enter_context(running(server, self.folder / "mariadb"))
        wait_until((database / "s").exists, 60)
        shutil.copytree(self.root, self._site, ignore_dangling_symlinks=True)
        shutil.copytree("/var/lib/wordpress/wp-content/themes", self._site / "wp-content/themes",
                        dirs_exist_ok=True)  # fmt: skip
        constants = {
            "DB_NAME": "test", "DB_USER": "root", "DB_PASSWORD": "", "DB_CHARSET": "utf8mb4",
            "DB_HOST": f"localhost:{database}/s", "WP_HOME": self.origin, "WP_SITEURL": self.origin,
            "WP_HTTP_BLOCK_EXTERNAL": True, "DISABLE_WP_CRON": True,
            "WP_DEFAULT_THEME": "twentytwentyone",
        }  # fmt: skip
        (self._site / "wp-config.php").write_text(
            f"<?php foreach ({php_literal(constants)} as $name => $value) define($name, $value);"
            "$table_prefix = 'wp_'; require ABSPATH . 'wp-settings.php';"
        )
        self._run(
            "require ABSPATH . 'wp-admin/includes/upgrade.php';"
            "wp_install('Handbook', 'admin', 'admin@example.test', true, '', 'only-for-tests');",
            before="define('WP_INSTALLING', true);",
        )
        posts = [
            {
                "post_title": title,
                "post_content": self.source(title),
                "post_date": f"2023-{number % 6 + 1:02}-{number + 1:02} 10:00:00",
                "tags_input": title.lower().split(),
                "post_status": "publish",
                "post_author": 1,
            }
            for number, title in enumerate(self.titles)
        ]
        self._run(
            "$wp_rewrite->set_permalink_structure('/%postname%/');"
            f"foreach ({php_literal(posts)} as $post) wp_insert_post($post);"
        )
        self._run("flush_rewrite_rules();")
        titles = "Hello world", "Sample page", *self.titles
        self.pages = {"Home": self.seed} | {title: self.url(title) for title in titles}
        self.serve(self._site, _ROUTING)

    def url(self, title):
        return f"{self.origin}/{_slug(title)}/"

    def edit(self, title, addition):
        self.write(title, self.source(title, addition))

    def write(self, title, markup):
        self._update(title, {"post_content": markup})

    def move(self, title, to):
        self._update(title, {"post_name": _slug(to)})

    def delete(self, title):
        self._run(f"wp_delete_post({_post(title)}, true);")

    def date_sitemap(self):
        """Give each post its `lastmod`, as WordPress does from version 6.5."""
        (plugins := self._site / "wp-content/mu-plugins").mkdir()
        (plugins / "lastmod.php").write_text(
            "<?php add_filter('wp_sitemaps_posts_entry', fn($entry, $post) => $entry"
            " + ['lastmod' => get_post_modified_time(DATE_W3C, true, $post)], 10, 2);"
        )

    def settle(self):
        pass

    def source(self, title, addition=""):
        first, second, third = paragraphs(title)
        return f"<p>{first}</p><h2>Details</h2><p>{second}</p><p>{third} {addition}</p>"

    def _update(self, title, fields):
        update = f"wp_update_post(['ID' => {_post(title)}] + {php_literal(fields)});"
        self._run(f"kses_remove_filters(); {update}")  # as for an administrator

    def _run(self, code, before=""):
        # WordPress lets itself call its own address, whatever is blocked.
        sealed = "add_filter('pre_http_request', fn() => new WP_Error('sealed'));"
        script = (
            f"<?php $_SERVER['HTTP_HOST'] = '127.0.0.1:{self.port}'; {before}"
            f"require '{self._site}/wp-load.php'; {sealed} {code}"
        )
        call(*PHP, text=script)


def _slug(title):
    return title.lower().replace(" ", "-")


def _post(title):
    return f"get_page_by_path('{_slug(title)}', OBJECT, 'post')->ID"
