"""What people see of a run: the ad-hoc form, progress, artifacts, events and alerts."""
