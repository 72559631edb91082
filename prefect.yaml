# The deployments of `nightcrawl serve`, for a Prefect server and a worker of your own.
# `nightcrawl init --prefect-yaml` writes this file with the schedules of your nightcrawl.toml.
# In the folder that holds both, with nightcrawl installed beside Prefect:
#
#   prefect work-pool create nightcrawl --type process
#   prefect deploy --all
#   prefect worker start --pool nightcrawl
name: nightcrawl

# No code is pulled. Runs work in this folder, and read its nightcrawl.toml.
build:
  - prefect.deployments.steps.run_shell_script: {id: folder, script: pwd, stream_output: false}
pull:
  - prefect.deployments.steps.set_working_directory: {directory: "{{ folder.stdout }}"}

deployments:
  - name: nightly
    entrypoint: nightcrawl.entrypoints.nightly
    work_pool: {name: nightcrawl}
    concurrency_limit: {limit: 1, collision_strategy: CANCEL_NEW}
    schedules:
      - {cron: "0 2 * * *", timezone: "UTC"}

  - name: adhoc
    entrypoint: nightcrawl.entrypoints.adhoc
    work_pool: {name: nightcrawl}
    concurrency_limit: {limit: 4, collision_strategy: ENQUEUE}
    schedules: []

  - name: maintenance
    entrypoint: nightcrawl.entrypoints.maintenance
    work_pool: {name: nightcrawl}
    concurrency_limit: {limit: 1, collision_strategy: CANCEL_NEW}
    schedules:
      - {cron: "0 12 * * 0", timezone: "UTC"}

  - name: monitor
    entrypoint: nightcrawl.entrypoints.monitor
    work_pool: {name: nightcrawl}
    concurrency_limit: {limit: 1, collision_strategy: CANCEL_NEW}
    schedules: []  # once you have a [[watch]]: [{interval: 600}], in seconds
