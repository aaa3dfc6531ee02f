"""The inputs of CMS's ParticleNet family, from PFNano. CMSSW's DeepBoostedJetTagInfoProducer defines them."""

from __future__ import annotations

import re
from collections.abc import Callable, Collection, Sequence

import numpy as np

from coffea_irc.core import vertices
from coffea_irc.core.errors import IRCError
from coffea_irc.core.features import KINEMATIC
from coffea_irc.core.jets import Array, Jets, delta_phi, eta_of, from_polar
from coffea_irc.taggers.inputs.sources import ordered
from coffea_irc.taggers.inputs.tables import Lists

MIN_PUPPI_WEIGHT = 0.01
PION_MASS = 0.13957
ALL, CHARGED, NEUTRAL = "all", "charged", "neutral"
KINDS = {"pfcand": ALL, "jet_pfcand": ALL, "cpfcandlt": CHARGED, "cpfcand": CHARGED, "npfcand": NEUTRAL}
# Hit patterns, lost tracks, calorimeter shares and lepton identification, which Run 3's models take from MiniAOD.
UNSTORED = re.compile("LostTrack|LayersWith|npixhits|nstriphits|[a-z]calFrac|fraction$|_muon_|_electron_|decayL|frompv")

Definition = tuple[tuple[str, ...], Callable[[Jets], Array]]  # the fields that it needs, and the formula


def _puppi(jets: Jets) -> Array:
    """The weights that the momenta carry."""
    return jets.fields.get("momentumWeight", jets.fields.get("puppiWeight", np.ones(len(jets.pt))))


def _stored(field: str) -> Definition:
    return (field,), lambda jets: jets.fields[field]


def _species(pdg_id: int) -> Definition:
    return ("pdgId",), lambda jets: abs(jets.fields["pdgId"]) == pdg_id


def _of_track(definition: Definition, without: float = 0.0) -> Definition:
    """A candidate without a track gets a fixed value. PFNano marks it with errors of -1."""
    needs, formula = definition
    return ("dzErr", *needs), lambda jets: np.where(jets.fields["dzErr"] > 0, formula(jets), without)


def _significance(field: str) -> Definition:
    error = f"{field}Err"
    return (
        field,
        error,
    ), lambda jets: jets.fields[field] / np.where(jets.fields[error] > 0, jets.fields[error], np.inf)


def _cosine(jets: Jets) -> Array:
    """Of each particle's angle to the jet. What PFNano stores of this would go stale after an emission."""
    axis = jets.spread(jets.total[:3] / np.linalg.norm(jets.total[:3], axis=0))
    return np.clip((jets.p[:3] * axis).sum(axis=0) / np.linalg.norm(jets.p[:3], axis=0), -1, 1)


def _rapidity_along_jet(jets: Jets) -> Array:
    size = np.linalg.norm(jets.p[:3], axis=0) / _puppi(jets)
    return np.arctanh(_cosine(jets) * size / np.hypot(size, PION_MASS))


CANDIDATE: dict[str, Definition] = {
    "pt_log_nopuppi": (("puppiWeight",), lambda jets: np.log(jets.pt / _puppi(jets))),
    "e_log_nopuppi": (("puppiWeight",), lambda jets: np.log(jets.p[3] / _puppi(jets))),
    **{name: ((), KINEMATIC[name]) for name in ("mask", "etarel", "phirel", "abseta", "deltaR")},
    "puppiw": _stored("puppiWeight"),
    "charge": _stored("charge"),
    "isEl": _species(11),
    "isMu": _species(13),
    "isGamma": _species(22),
    "isChargedHad": _species(211),
    "isNeutralHad": _species(130),
    "VTX_ass": _stored("pvAssocQuality"),
    "lostInnerHits": _stored("lostInnerHits"),
    "normchi2": _of_track((("trkChi2",), lambda jets: np.floor(jets.fields["trkChi2"])), 999),
    "quality": _of_track(_stored("trkQuality")),
    "dz": _of_track(_stored("dz")),
    "dzsig": _of_track(_significance("dz")),
    "dxy": _of_track(_stored("d0")),
    "dxysig": _of_track(_significance("d0")),
    "btagEtaRel": _of_track(((), _rapidity_along_jet)),
    "btagPtRatio": _of_track(((), lambda jets: np.sqrt(1 - _cosine(jets) ** 2))),
    "btagPParRatio": _of_track(((), _cosine)),
    **{name: _of_track(_stored(name)) for name in ("btagSip3dVal", "btagSip3dSig", "btagJetDistVal")},
}
# Functions of the vertices' records, and of the jet's momentum for each.
VERTEX: dict[str, Callable[[Array, Array], Array]] = {
    "mask": lambda sv, jet: np.ones(len(sv)),
    "pt_log": lambda sv, jet: np.log(sv["pt"]),
    "abseta": lambda sv, jet: abs(sv["eta"]),
    "etarel": lambda sv, jet: np.where(jet[2] >= 0, 1, -1) * (sv["eta"] - eta_of(jet)),
    "phirel": lambda sv, jet: delta_phi(from_polar(sv["pt"], sv["eta"], sv["phi"]), jet),
}
VERTEX_STORED = ("mass", "ntracks", "normchi2", "dxy", "dxysig", "d3d", "d3dsig")
FIELDS = (*sorted({name for needs, _ in CANDIDATE.values() for name in needs}), "momentumWeight", vertices.FIELD)


def is_model(variables: Collection[str]) -> bool:
    """Whether these are the inputs of this family, which alone takes momenta from before the PUPPI weights."""
    return any(variable.endswith("_nopuppi") for variable in variables)


def kind_of(variables: Sequence[str]) -> str | None:
    """Which candidates an input holds; None if it holds something else."""
    return next((kind for prefix, kind in KINDS.items() if variables[0].startswith(f"{prefix}_")), None)


def knows(variable: str) -> bool:
    """Whether :func:`values` gives it."""
    prefix, _, name = variable.partition("_")
    return (
        name in (*VERTEX, *VERTEX_STORED) if prefix == "sv" else prefix in (*KINDS, "part", "pf") and name in CANDIDATE
    )


def values(variable: str, jets: Jets) -> Lists:
    """For each particle, or for each vertex."""
    refuse_lacking([variable], jets)
    prefix, _, name = variable.partition("_")
    if not len(jets):
        return Lists(jets.pt, jets.counts)
    if prefix != "sv":
        return Lists(CANDIDATE[name][1](jets), jets.counts)
    records, counts = vertices.unpacked(jets.vertices)
    return Lists(
        VERTEX[name](records, np.repeat(jets.total, counts, axis=1)) if name in VERTEX else records[name], counts
    )


def candidates(kind: str, jets: Jets) -> Lists:
    """Those that CMS takes, by falling pT before the PUPPI weights."""
    wanted = jets.fields.get("puppiWeight", np.ones(len(jets.pt))) >= MIN_PUPPI_WEIGHT
    if kind != ALL and len(jets):
        if "charge" not in jets.fields:
            raise IRCError(f"takes the {kind} candidates apart, and so needs the particles' field charge")
        wanted &= (jets.fields["charge"] != 0) == (kind == CHARGED)
    # Stored momenta have few digits, so ties are common: rounding in the weights must not decide their order.
    return ordered(jets, (jets.pt / np.maximum(_puppi(jets), 1e-30)).astype(np.float32), wanted)


def refuse_lacking(variables: Collection[str], jets: Jets) -> None:
    """Made-up track inputs would give another tagger than the experiment's."""

    def is_lacking(variable: str) -> bool:
        prefix, _, name = variable.partition("_")
        return jets.vertices is None if prefix == "sv" else not set(CANDIDATE[name][0]) <= set(jets.fields)

    if len(jets) and (lacking := [variable for variable in variables if is_lacking(variable)]):
        raise IRCError(
            f"cannot be rebuilt from these jets, which lack what its inputs {', '.join(lacking)} are made of. "
            "PFNano stores that, and NanoAOD v15 does not: there only the tagger's stored scores can be used"
        )


def refuse_unstored(variables: Collection[str]) -> None:
    """For inputs that have no definition here."""
    if lacking := [variable for variable in variables if kind_of([variable]) and UNSTORED.search(variable)]:
        raise IRCError(
            f"this tagger cannot be rebuilt from NanoAOD or PFNano, which lack its inputs {', '.join(lacking)}; "
            "only its stored scores can be used there"
        )
