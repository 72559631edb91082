import sys

from nightcrawl.cli import main

sys.exit(main())
