"""A top tagger's efficiency by pT and by truth class, in simulation and data, with its variations.

python efficiency_analysis.py fileset.json

The fileset is coffea's. Each dataset's metadata name its "group", and for simulation its "xsec" in pb:

    {"qcd_ht700": {"files": {"a.root": "Events"}, "metadata": {"group": "QCD", "xsec": 6300}},
     "run2022c": {"files": {"b.root": "Events"}, "metadata": {"group": "Data"}}}
"""

import json
import sys
from pathlib import Path

import awkward as ak
import hist
import numpy as np
from coffea import processor
from coffea.analysis_tools import Weights
from coffea.nanoevents import NanoAODSchema

import coffea_irc as irc

LUMINOSITY = 35_000  # per pb
MIN_PT, PT_BINS = 200, [200, 300, 450, 3000]
WORKING_POINTS = {"loose": 0.65}


def truth_class(events, jets):
    """For each jet, whether a top, or else a W, lies within it."""

    def has(pdg_id):
        found = events.GenPart[(abs(events.GenPart.pdgId) == pdg_id) & events.GenPart.hasFlags("isLastCopy")]
        return ak.flatten(ak.any(jets.metric_table(found) < 0.6, axis=2)).to_numpy()

    names = np.select([has(6), has(24)], ["top-matched", "W-matched"], "unmatched")
    return ak.unflatten(names, ak.num(jets))


def weights_of(events):
    weights = Weights(len(events))
    weights.add("generator", events.genWeight)
    # The usual order. Check the title of your files' branch.
    factors = ak.fill_none(ak.pad_none(events.PSWeight, 4), 1)
    weights.add("ISR", np.ones(len(events)), factors[:, 2], factors[:, 0])
    weights.add("FSR", np.ones(len(events)), factors[:, 3], factors[:, 1])
    return weights


def neutral_energy_up(jets):
    """A variation of our own: any function from jets to jets."""
    scale = ak.where((jets.pdgId == 22) | (jets.pdgId == 130), 1.03, 1.0)
    momenta = {name: scale * jets[name] for name in ("px", "py", "pz", "E")}
    return ak.zip({name: jets[name] for name in jets.fields} | momenta)


class Efficiency(processor.ProcessorABC):
    def __init__(self):
        self.tagger = irc.load_tagger("tau32")
        self.emissions = {"soft 1 GeV": irc.Soft(pt=1.0), "neutral energy +3%": neutral_energy_up}

    def process(self, events):
        # Select jets, not events: every event's weight then enters the sum of weights.
        selected = (events.FatJet.pt > MIN_PT) & (abs(events.FatJet.eta) < 2.4)
        fat, is_data = events.FatJet[selected], "xsec" not in events.metadata
        result = irc.shift(
            irc.constituents(events, "FatJet")[selected],
            self.tagger,
            weights=None if is_data else weights_of(events),
            by={"pt": fat.pt} | ({} if is_data else {"truth": truth_class(events, fat)}),
            bins={"pt": PT_BINS},
            working_points=WORKING_POINTS,
            emissions=self.emissions,
            showers=not is_data,
        )
        mass = hist.Hist.new.Reg(30, 0, 300, name="mass").Double().fill(ak.flatten(fat.mass))
        return {events.metadata["dataset"]: {"irc": result, "mass": mass}}

    def postprocess(self, accumulator):
        return accumulator


def normalised(output, fileset):
    """Each group's datasets, scaled to their cross sections and added."""
    groups = {}
    for dataset, entry in fileset.items():
        result, about = output[dataset]["irc"], entry["metadata"]
        if "xsec" in about:
            result = result * (LUMINOSITY * about["xsec"] / result.sum_of_weights)
        groups[about["group"]] = groups.get(about["group"], 0) + result
    return groups


if __name__ == "__main__":
    NanoAODSchema.warn_missing_crossrefs = False
    fileset = json.loads(Path(sys.argv[1]).read_text())
    output = processor.Runner(processor.IterativeExecutor(), schema=NanoAODSchema)(fileset, Efficiency())
    selection = f"pT above {MIN_PT} GeV, |η| below 2.4"
    irc.write_report(normalised(output, fileset), "irc-shift", experiment="CMS Private work", selection=selection)
