"""Time coffea-irc and its peers in one run, on one thread each, and check that their answers agree.

env -u OPENBLAS_CORETYPE python benchmarks/run.py DATA    # DATA is the folder of COFFEA_IRC_TEST_DATA
"""

import os

os.environ["OMP_NUM_THREADS"] = os.environ["OPENBLAS_NUM_THREADS"] = "1"

import contextlib
import io
import pickle
import sys
import tempfile
import time
from pathlib import Path

import awkward as ak
import loky
import numpy as np
import pylhe
import threadpoolctl
from coffea import processor
from coffea.nanoevents import BaseSchema
from distributed import LocalCluster
from scipy.special import expit

import coffea_irc as irc
from coffea_irc.formats import parquet
from coffea_irc.formats.request import Request
from coffea_irc.formats.sources import expand
from coffea_irc.measure.study.settings import BINS
from coffea_irc.running import executors
from coffea_irc.running.run import Running, run
from coffea_irc.samples.bundled import PARTONS
from coffea_irc.taggers.engines import devices


def timed(function, repeat=3):
    """The best time, and the answer."""
    times = []
    for _ in range(repeat):
        start = time.perf_counter()
        with contextlib.redirect_stdout(io.StringIO()):
            answer = function()
        times.append(time.perf_counter() - start)
    return min(times), answer


def report(work, peer, count, ours, theirs):
    print(f"| {work} | {peer} | {count / ours:,.4g} | {count / theirs:,.4g} | {theirs / ours:.2f} |", flush=True)


def engines(cnn):
    tf, model = devices.tensorflow(), peers.cnn_as_keras(cnn.model.network)
    graph = tf.function(model, input_signature=[tf.TensorSpec((None, 30, 30, 1))])
    runtime = peers.session(peers.cnn_as_onnx(cnn.model.network), 1)
    dense = {
        "tf.function": lambda x: expit(graph(x).numpy()),
        "onnxruntime": lambda x: runtime.run(None, {"x": x.reshape(-1, 1, 30, 30)})[0],
    }
    for kind in ("partons", "particles"):
        jets = irc.example_jets(kind, 2000).constituents
        pixels = peers.images(jets)

        def batched(name, size, pixels=pixels):
            return np.concatenate([dense[name](pixels[i : i + size]) for i in range(0, len(pixels), size)])

        trials = {
            (n, s): timed(lambda n=n, s=s, x=pixels: batched(n, s, x[:512]), 2)[0]
            for n in dense
            for s in (4, 16, 64, 256)
        }
        best = min(trials, key=trials.get)
        (ours, scores), (theirs, expected) = (
            timed(lambda jets=jets: cnn(jets)),
            timed(lambda best=best: batched(*best), 2),
        )
        np.testing.assert_allclose(scores, expected, atol=1e-5)
        report(f"jets to 20 scores, {kind}", "{}, batch {}, on ready images".format(*best), len(jets), ours, theirs)


def study(cnn, folder):
    keras, path = devices.keras(), folder / "jets.parquet"
    count = parquet.write(path, [irc.example_jets("partons", 10_000)], {})
    model = peers.cnn_as_keras(cnn.model.network)
    keras.Model(model.input, keras.layers.Activation("sigmoid")(model.output)).save(folder / "cnn.keras")
    # tf_wrapper runs a whole chunk as one batch, so its chunks must be small.
    runner = processor.Runner(processor.IterativeExecutor(), schema=BaseSchema, format="parquet", chunksize=2500)
    theirs, hists = timed(
        lambda: runner({"x": [str(path)]}, peers.Study(folder / "cnn.keras", BINS), treename="Events"), 1
    )
    ours, results = timed(lambda: run(irc.Study(), [cnn], expand(path), Request(), Running("iterative")), 2)
    for name, h in hists.items():
        mine = results["sample"][0].hists[name].project("member", "score", name).values()
        assert abs(mine - h.project(0, 1, 2).values()).sum() < 1e-3 * mine.sum()
    report("`study`, file to result", "`tf_wrapper` under Runner", count, ours, theirs)


def particlenet(data):
    jets = irc.read(data / "jetclass/JetClassII_example.parquet")
    tagger, padded = (
        irc.load_tagger(data / "particlenet", signal="Tbqq", background="QCD"),
        peers.padded_particlenet(data / "particlenet", 1),
    )
    # The peer gets the very versions of the jets that a probe of this network asks for.
    emitted = []
    irc.probe(jets, lambda version: (emitted.append(version), padded(version))[1])
    ours, result = timed(lambda: irc.probe(jets, tagger), 1)
    theirs, scores = timed(lambda: [padded(version) for version in emitted[:-2]], 1)  # less the fingerprint's
    np.testing.assert_allclose(np.sort(result.tables["scores"]["before"][:, 0]), np.sort(scores[0]), atol=1e-4)
    report("`probe` of ParticleNet", "padded onnxruntime loop", len(jets), ours, theirs)


def lhe(data):
    path = data / "lhe/top-gluon-madgraph.lhe.gz"
    ours, table = timed(lambda: irc.read(path))
    theirs, events = timed(lambda: pylhe.to_awkward(pylhe.LHEFile.fromfile(str(path)).events))
    final = events.particles[(events.particles.status == 1) & (abs(events.particles.id) != 24)]
    assert ak.all(ak.sort(final.vector.px) == ak.sort(table.constituents.px))
    report("LHE to awkward", "`pylhe.to_awkward`", len(events), ours, theirs)


def workers(cnn, folder):
    """200,000 jets. Each pair of processes is running already, and the first of three timings warms it up."""
    table = irc.example_jets("partons")
    mirrored = ak.with_field(table, ak.with_field(table.constituents, -table.constituents.pz, "pz"), "constituents")
    parquet.write(folder / "mirrored.parquet", [mirrored], {})
    halves = [PARTONS, folder / "mirrored.parquet"]

    def studied(paths, how):
        return run(irc.Study(), [cnn], expand(paths), Request(), how)["sample"][0]

    with loky.ProcessPoolExecutor(2) as pool:
        theirs, expected = timed(lambda: sum(pool.map(studied, halves, [Running("iterative")] * 2)))

    def on(cluster, work):
        ours, result = timed(lambda: studied(halves, Running(scheduler=cluster.scheduler_address)))
        np.testing.assert_allclose(result.widths("pt_rel"), expected.widths("pt_rel"))
        report(work, "two plain processes", result.cutflow["jets"], ours, theirs)

    with contextlib.ExitStack() as stack:
        on(executors._client(stack, 2, None).cluster, "`study`, two workers of `--executor dask`")
    with LocalCluster(n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address="127.0.0.1:0") as cluster:
        on(cluster, "`study`, two workers with Dask's default settings")
    print(f"A study of 10,000 jets is {len(pickle.dumps(irc.study(table[:10_000], cnn))) / 1e6:.1f} MB, pickled.")


if __name__ == "__main__":
    devices.tensorflow()  # quietly, before coffea's wrapper does it
    import peers

    data, cnn = Path(sys.argv[1]), irc.load_tagger("cnn")
    print("BLAS:", {(lib["internal_api"], lib.get("architecture")) for lib in threadpoolctl.threadpool_info()})
    print("| Work | Peer | Ours, jets/s | Peer, jets/s | Ratio |\n| --- | --- | --- | --- | --- |")
    with tempfile.TemporaryDirectory() as scratch:
        parts = {
            "engines": lambda: engines(cnn),
            "study": lambda: study(cnn, Path(scratch)),
            "particlenet": lambda: particlenet(data),
            "lhe": lambda: lhe(data),
            "workers": lambda: workers(cnn, Path(scratch)),
        }
        for name in sys.argv[2:] or parts:
            parts[name]()
