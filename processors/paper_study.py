"""The paper's merged/unmerged test on Parquet files from ``coffea-irc convert``, in a boosted window of your choice.

python paper_study.py jets.parquet
"""

import sys

from coffea import processor
from coffea.nanoevents import BaseSchema

import coffea_irc as irc


class PaperStudy(irc.StudyProcessor):
    """Every argument of ``irc.Study`` can be set here."""

    def __init__(self, tagger="cnn"):
        super().__init__(tagger, cuts=irc.Cuts(pt=(800, 900), mass=(130, 210)), threshold=0.55)


if __name__ == "__main__":
    # Runner reads whole Parquet columns for each chunk, so keep the files small; the command line has no such limit.
    run = processor.Runner(processor.IterativeExecutor(), schema=BaseSchema, format="parquet", chunksize=20_000)
    irc.write_report(run({"top": sys.argv[1:]}, PaperStudy(), treename="Events"), "irc-study")
