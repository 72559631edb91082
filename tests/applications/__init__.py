"""Debian's web applications on loopback, with pages that can be edited, moved and deleted."""

from tests.applications.dokuwiki import DokuWiki
from tests.applications.gitweb import Gitweb
from tests.applications.mediawiki import MediaWiki
from tests.applications.wordpress import WordPress

APPLICATIONS = {one.__name__: one for one in (MediaWiki, DokuWiki, WordPress, Gitweb)}
