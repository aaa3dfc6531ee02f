"""An ordinary analysis with the check added: the three marked lines.

python existing_analysis.py nano.root
"""

import sys

import awkward as ak
import hist
from coffea import processor
from coffea.nanoevents import NanoAODSchema

import coffea_irc as irc


class JetMass(processor.ProcessorABC):
    def __init__(self):
        self.tagger = irc.load_tagger("tau32")  # added

    def process(self, events):
        fat = events.FatJet[events.FatJet.pt > 400]
        weights = ak.broadcast_arrays(events.genWeight, fat.mass)[0]
        mass = hist.Hist.new.Reg(30, 0, 300, name="mass", label="Jet mass [GeV]").Weight()
        output = {"mass": mass.fill(ak.flatten(fat.mass), weight=ak.flatten(weights))}

        jets = irc.constituents(events, "FatJet")[events.FatJet.pt > 400]  # added
        output["irc"] = irc.probe(jets, self.tagger, weights=events.genWeight)  # added
        return output

    def postprocess(self, accumulator):
        return accumulator


if __name__ == "__main__":
    NanoAODSchema.warn_missing_crossrefs = False
    run = processor.Runner(processor.IterativeExecutor(), schema=NanoAODSchema)
    output = run({"ttbar": sys.argv[1:]}, JetMass(), treename="Events")
    print(output["mass"])
    irc.write_report(output["irc"], "irc-probe")
