"""A probe on a Dask cluster. Give ``Client`` your scheduler's address in place of the local cluster.

python distributed_run.py nano.root
"""

import sys

from coffea import processor
from coffea.nanoevents import NanoAODSchema
from distributed import Client, LocalCluster

import coffea_irc as irc

if __name__ == "__main__":
    cluster = LocalCluster(n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address="127.0.0.1:0")
    with cluster, Client(cluster) as client:
        run = processor.Runner(processor.DaskExecutor(client=client, retries=0), schema=NanoAODSchema, chunksize=5000)
        probe = irc.ProbeProcessor("tau32", jets="FatJet", weights=lambda events: events.genWeight, radius=0.8)
        results = run({"ttbar": sys.argv[1:]}, probe, treename="Events")
    results["ttbar"].save("ttbar.zip")
