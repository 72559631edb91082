"""Real applications beyond those of the tests. They build on ../shared/applications/rig.py."""
