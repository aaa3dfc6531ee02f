"""Write the samples inside the package, from those of ``coffea-irc generate all``."""

import awkward as ak
import numpy as np

import coffea_irc as irc
from coffea_irc.core.boundary import as_jets
from coffea_irc.formats import parquet
from coffea_irc.samples import bundled
from coffea_irc.samples.splits import cached


def write(path, table, folders, what):
    table = ak.with_field(table, 1, "events")
    shards = {folder.name: parquet.metadata(min(folder.iterdir())) for folder in folders}
    parquet.write(path, [table], {"content": what, "first_shard_of_each_sample": shards}, "float32")


folders = cached("top-test", "qcd-test")
both = ak.concatenate([irc.read(folder, max_jets=1000) for folder in folders])
write(
    bundled.PARTICLES,
    both[np.arange(2000).reshape(2, -1).T.ravel()],
    folders,
    "the first 1,000 jets of each, alternating",
)

folders = cached("partons")
table = irc.read(folders, max_jets=140_000)
stored = as_jets(ak.values_astype(table.constituents, np.float32))
selected = table[irc.Study().inside(stored, irc.Cuts())][:100_000]
write(
    bundled.PARTONS,
    ak.with_field(selected, 1.0, "weight"),
    folders,
    "the first 100,000 jets in the paper's window, unweighted",
)
