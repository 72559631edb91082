"""Real applications that no rule has been tuned on. They build on ../shared/applications/rig.py."""
