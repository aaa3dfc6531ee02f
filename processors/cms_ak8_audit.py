"""A verdict for a tagger on the AK8 jets of NanoAOD v15 or PFNano.

python cms_ak8_audit.py nano.root
"""

import sys

from coffea import processor
from coffea.nanoevents import NanoAODSchema

import coffea_irc as irc


class AK8Audit(processor.ProcessorABC):
    def __init__(self, tagger, working_points):
        self.tagger = irc.load_tagger(tagger)
        self.working_points = working_points

    def process(self, events):
        selected = (events.FatJet.pt > 300) & (abs(events.FatJet.eta) < 2.4)
        jets = irc.constituents(events, "FatJet")[selected]
        weights = events.genWeight if "genWeight" in events.fields else None  # data has none
        result = irc.probe(jets, self.tagger, weights=weights, radius=0.8, working_points=self.working_points)
        return {events.metadata["dataset"]: result}

    def postprocess(self, accumulator):
        return accumulator


if __name__ == "__main__":
    NanoAODSchema.warn_missing_crossrefs = False
    run = processor.Runner(processor.IterativeExecutor(), schema=NanoAODSchema, chunksize=5000)
    irc.write_report(run({"ttbar": sys.argv[1:]}, AK8Audit("tau32", [0.46, 0.65]), treename="Events"), "irc-probe")
