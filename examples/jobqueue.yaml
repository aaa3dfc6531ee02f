# dask-jobqueue on Slurm with one GPU per worker. Copy to ~/.config/dask/, and set your site's queue.
#
#   cluster = dask_jobqueue.SLURMCluster()
#   cluster.scale(jobs=8)
#   print(cluster.scheduler_address)    # for coffea-irc --scheduler
jobqueue:
  slurm:
    queue: gpu
    cores: 1 # one chunk at a time; the engine prepares the next batch in a thread of its own
    processes: 1
    job-cpu: 2
    memory: 8 GB
    walltime: "02:00:00"
    job-extra-directives: ["--gres=gpu:1"] # Slurm then shows each worker its own card only
    job-script-prologue: ["source ~/coffea-irc/.venv/bin/activate"] # installed with pip install ".[gpu]"
