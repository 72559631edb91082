"""What `nightcrawl serve` runs: a lasting Prefect server, and a runner for the deployments."""
