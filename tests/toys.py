"""Small inputs that the tests make for themselves, with no help from the code under test."""

import awkward as ak
import hist
import numpy as np
import uproot
import vector

vector.register_awkward()


def polar(pt, eta, phi, mass=None, **fields):
    pt = ak.Array(pt)
    columns = {"pt": pt, "eta": eta, "phi": phi, "mass": 0.0 * pt if mass is None else mass, **fields}
    return ak.zip(columns, with_name="Momentum4D")


def cartesian(jets, **fields):
    return ak.zip({"px": jets.px, "py": jets.py, "pz": jets.pz, "E": jets.E, **fields}, with_name="Momentum4D")


def random_jets(n, sizes=(5, 40), seed=0):
    rng = np.random.default_rng(seed)
    counts = rng.integers(sizes[0], sizes[1] + 1, n)
    total = counts.sum()
    eta = np.repeat(rng.uniform(-2, 2, n), counts) + rng.normal(0, 0.25, total)
    phi = np.repeat(rng.uniform(-np.pi, np.pi, n), counts) + rng.normal(0, 0.25, total)
    columns = (rng.exponential(30, total) + 0.2, eta, phi, np.full(total, 0.14), rng.integers(-1, 2, total))
    *momenta, charge = (ak.unflatten(column, counts) for column in columns)
    return cartesian(polar(*momenta), charge=charge)


def mass(jets):
    return ak.sum(jets, axis=1).mass


def spread(jets):
    """A smooth score in (0, 1)."""
    return np.tanh(ak.sum(jets.pt * jets.deltaR(ak.sum(jets, axis=1)), axis=1) / 250)


def lhe_text(events, weights=None):
    """Each event is a list of (id, status, mother counted from 1, px, py, pz, E)."""
    lines = ['<LesHouchesEvents version="3.0">', "<init>", "2212 2212 7e3 7e3 0 0 0 0 3 1", "1.0 0.0 1.0 1", "</init>"]
    for i, event in enumerate(events):
        lines += ["<event>", f"{len(event)} 1 {1.0 if weights is None else weights[i]} 91.2 0.0078 0.12"]
        lines += [
            f"{pdg} {status} {m} {m} 0 0 {x:.12e} {y:.12e} {z:.12e} {e:.12e} 0.0 0. 9."
            for pdg, status, m, x, y, z, e in event
        ]
        lines.append("</event>")
    return "\n".join([*lines, "</LesHouchesEvents>", ""])


def top_events(jets):
    """Each jet as the decay of one top."""
    rows = zip(*(jets[field].tolist() for field in ("pdgId", "px", "py", "pz", "E")), strict=True)
    events = []
    for pdg, *p in rows:
        beams = [(21, -1, 0, 0, 0, 900, 900), (5, -1, 0, 0, 0, -900, 900)]
        events.append([*beams, (6, 2, 1, *map(sum, p)), *((i, 1, 3, *q) for i, *q in zip(pdg, *p, strict=True))])
    return events


def write_tree(path, branches, name="Events"):
    with uproot.recreate(path) as file:
        file.mktree(name, {key: ak.type(value).content for key, value in branches.items()})
        file[name].extend(branches)
    return str(path)


def write_nanoaod(path, jets, per_event=2, **more):
    """NanoAOD v15 with ``per_event`` of the given jets in each event."""
    nested = ak.unflatten(jets, per_event)
    nested, axes = ak.from_regular(nested), ak.from_regular(ak.unflatten(ak.sum(jets, axis=1), per_event))
    candidates = ak.flatten(nested, axis=2)
    owner = ak.flatten(ak.broadcast_arrays(ak.local_index(nested, axis=1), nested.px)[0], axis=2)
    n, kinematics = len(nested), ("pt", "eta", "phi", "mass")
    branches = {
        "run": np.ones(n, np.uint32),
        "luminosityBlock": np.ones(n, np.uint32),
        "event": np.arange(n, dtype=np.uint64),
        "genWeight": np.where(np.arange(n) % 5, 2.0, -1.0),
        "FatJet": ak.zip({f: getattr(axes, f) for f in kinematics}),
        "PFCand": ak.zip({**{f: getattr(candidates, f) for f in kinematics}, "charge": candidates.charge}),
        "FatJetPFCand": ak.zip({"jetIdx": owner, "pfCandIdx": ak.local_index(owner)})[:, ::-1],
        "Muon": ak.zip({**{f: getattr(axes, f) for f in kinematics}, "charge": ak.local_index(axes)}),
    }
    return write_tree(path, branches | more)


def assert_same(a, b):
    """Two results hold the same histograms and counts."""
    assert a.cutflow == b.cutflow
    assert a.hists.keys() == b.hists.keys()
    for name, h in a.hists.items():
        np.testing.assert_allclose(
            h.values(flow=True), b.hists[name].values(flow=True), rtol=1e-9, atol=1e-12, err_msg=name
        )
        if h.storage_type is hist.storage.Weight:
            np.testing.assert_allclose(
                h.variances(flow=True), b.hists[name].variances(flow=True), rtol=1e-9, atol=1e-12
            )


def assert_close(a, b, ignore=(), path=""):
    """Two summaries say the same."""
    if isinstance(a, dict):
        assert a.keys() - set(ignore) == b.keys() - set(ignore), path
        for key in a.keys() - set(ignore):
            assert_close(a[key], b[key], ignore, f"{path}/{key}")
    elif isinstance(a, list):
        for x, y in zip(a, b, strict=True):
            assert_close(x, y, ignore, path)
    else:
        assert a == b or np.isclose(a, b, rtol=1e-6, atol=1e-12), path


def assert_covers(entries, truth, tolerance=0.2):
    """Errors are as large as the scatter of the values about the truth."""
    values, errors = (np.array([entry[key] for entry in entries]) for key in ("value", "error"))
    assert abs(np.sqrt(np.mean((values - truth) ** 2) / np.mean(errors**2)) - 1) < tolerance


def write_rows(path, jets, scale=1, **columns):
    """Parquet with one jet per row."""
    momenta = {
        f"part_{name}": jets[field] * scale
        for name, field in zip(("px", "py", "pz", "energy"), jets.fields, strict=False)
    }
    ak.to_parquet(ak.zip(momenta | columns, depth_limit=1), path)
    return str(path)


def share(passed, weights):
    """A weighted fraction with its error."""
    value = np.average(passed, weights=weights)
    return {"value": value, "error": np.linalg.norm(weights * (passed - value)) / weights.sum()}
