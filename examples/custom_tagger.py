"""Your own tagger, in Python or as ``coffea-irc probe --tagger custom_tagger:pt_dispersion``."""

import awkward as ak

import coffea_irc as irc


def pt_dispersion(jets):
    """pT^D, a quark/gluon discriminant."""
    return ak.sum(jets.pt**2, axis=1) ** 0.5 / ak.sum(jets.pt, axis=1)


def vertex_share(jets, vertex_pt):
    """A tagger with an input per jet, which emissions leave alone."""
    return vertex_pt / ak.sum(jets.pt, axis=1)


if __name__ == "__main__":
    table = irc.example_jets("qcd")
    vertex_pt = table.constituents.pt[:, 0]  # stands in for a secondary vertex
    for result in irc.probe(table, pt_dispersion), irc.probe(table, vertex_share, inputs={"vertex_pt": vertex_pt}):
        summary = result.summary()
        print(summary["tagger"]["name"], summary["soft"]["verdict"], summary["collinear"]["verdict"])
