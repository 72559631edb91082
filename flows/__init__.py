"""Prefect flows and the settings of a run. Internal."""
