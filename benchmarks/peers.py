"""The alternatives, as a competent analyst would write them."""

import json
from pathlib import Path

import awkward as ak
import hist
import keras
import numpy as np
import onnx
import onnxruntime
import vector
from coffea import processor
from coffea.ml_tools.tf_wrapper import tf_wrapper
from onnx import helper, numpy_helper

vector.register_awkward()


def images(jets):
    """The paper's preprocessing, vectorised."""
    w = jets.E / ak.sum(jets.E, axis=1)
    eta, phi = jets.eta, jets.deltaphi(ak.sum(jets, axis=1))
    eta, phi = eta - ak.sum(w * eta, axis=1), phi - ak.sum(w * phi, axis=1)
    r = np.maximum(np.hypot(eta, phi), 1e-30)
    theta = np.arctan2(ak.sum(w * phi / r, axis=1), ak.sum(w * eta / r, axis=1))
    turned = eta * np.cos(theta) + phi * np.sin(theta), phi * np.cos(theta) - eta * np.sin(theta)
    i, j = (np.floor(ak.flatten(x).to_numpy() / 0.1 + 15).astype(int) for x in turned)
    inside = (i >= 0) & (i < 30) & (j >= 0) & (j < 30)
    cell = 900 * np.repeat(np.arange(len(jets)), ak.num(jets).to_numpy()) + 30 * i + j
    grid = np.bincount(cell[inside], ak.flatten(w).to_numpy()[inside], 900 * len(jets))
    return grid.astype(np.float32).reshape(-1, 30, 30, 1)


class Wrapper(tf_wrapper):
    def prepare_awkward(self, pixels):
        return [pixels], {}


class Study(processor.ProcessorABC):
    """Cuts, merging, the ensemble through coffea's tf_wrapper, and a histogram of the change for each variable."""

    def __init__(self, model, bins):
        self.model, self.bins = Wrapper(str(model)), bins

    def process(self, events):
        fields = {"px": "px", "py": "py", "pz": "pz", "E": "energy", "pdgId": "pdgId"}
        jets = ak.zip({name: events[f"part_{column}"] for name, column in fields.items()}, with_name="Momentum4D")
        pt, mass = ak.sum(jets.pt, axis=1), ak.sum(jets, axis=1).mass
        jets = jets[(pt >= 800) & (pt <= 900) & (mass >= 130) & (mass <= 210)]
        gluon, quarks = jets[jets.pdgId == 21][:, 0], jets[jets.pdgId != 21]
        nearest = ak.local_index(quarks) == ak.argmin(quarks.deltaR(gluon), axis=1)
        quark = quarks[nearest][:, 0]
        merged = ak.zip({f: quarks[f] + nearest * gluon[f] for f in ("px", "py", "pz", "E")}, with_name="Momentum4D")
        ratio = gluon.to_Vector3D().dot(quark.to_Vector3D()) / quark.p2
        values = {"pt_rel": np.sqrt(gluon.p2 - ratio**2 * quark.p2), "delta_r": gluon.deltaR(quark), "pl_ratio": ratio}
        before, after = (np.asarray(self.model(images(side))) for side in (merged, jets))
        output = {}
        for name, x in values.items():
            h = hist.Hist.new.Int(0, before.shape[1]).Reg(10, 0, 1).Var(self.bins[name]).Log(96, 1e-6, 1).Double()
            member, x = np.broadcast_arrays(np.arange(before.shape[1]), x.to_numpy()[:, None])
            output[name] = h.fill(member.ravel(), before.ravel(), x.ravel(), abs(after - before).ravel())
        return output

    def postprocess(self, accumulator):
        return accumulator


def session(model, threads):
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = threads, 3
    return onnxruntime.InferenceSession(model, options)


def cnn_as_keras(network):
    """The same ensemble as one Keras model, which gives every member's logit."""
    images, outputs = keras.Input((30, 30, 1)), []
    for weights in zip(*network.weights, strict=True):
        arguments = [{key: value for key, value in layer.items() if key != "kind"} for layer in network.layers]
        member = keras.Sequential(
            [getattr(keras.layers, x["kind"])(**a) for x, a in zip(network.layers, arguments, strict=True)]
        )
        outputs.append(member(images))
        member.set_weights(weights)
    return keras.Model(images, keras.ops.concatenate(outputs, axis=1))


def cnn_as_onnx(network):
    """The same ensemble as one ONNX graph, channels first."""
    nodes, constants = [], []

    def add(kind, *inputs, **attributes):
        names = [x if isinstance(x, str) else f"c{len(nodes)}_{i}" for i, x in enumerate(inputs)]
        constants.extend(
            numpy_helper.from_array(x, name) for x, name in zip(inputs, names, strict=True) if x is not name
        )
        nodes.append(helper.make_node(kind, names, [f"n{len(nodes)}"], **attributes))
        return nodes[-1].output[0]

    outputs = []
    for w1, b1, w2, b2, w3, b3, w4, b4 in zip(*network.weights, strict=True):
        x = "x"
        for w, b in ((network.layers[0]["scale"] * w1, b1), (w2, b2)):
            x = add(
                "MaxPool", add("Relu", add("Conv", x, w.transpose(3, 2, 0, 1), b)), kernel_shape=[2, 2], strides=[2, 2]
            )
        w3 = w3.reshape(25, 32, -1).transpose(1, 0, 2).reshape(800, -1)
        outputs.append(add("Gemm", add("Relu", add("Gemm", add("Flatten", x), w3, b3)), w4, b4))
    last = add("Sigmoid", add("Concat", *outputs, axis=1))
    ends = [
        [helper.make_tensor_value_info(n, onnx.TensorProto.FLOAT, s)]
        for n, s in (("x", [None, 1, 30, 30]), (last, None))
    ]
    graph = helper.make_graph(nodes, "cnn", *ends, constants)
    return helper.make_model(graph, ir_version=8, opset_imports=[helper.make_opsetid("", 13)]).SerializeToString()


def padded_particlenet(folder, threads, batch=8):
    """jets -> the top score, with weaver's preprocessing and padding."""
    config, model = (
        json.loads(Path(folder, "preprocess.json").read_text()),
        session(Path(folder, "model.onnx"), threads),
    )

    def score(jets):
        axis = ak.sum(jets, axis=1)
        deta, dphi = np.sign(axis.eta) * (jets.eta - axis.eta), jets.deltaphi(axis)
        values = {
            "pt_log": np.log(jets.pt),
            "e_log": np.log(jets.E),
            "deta": deta,
            "dphi": dphi,
            "mask": jets.E * 0 + 1,
        }
        values |= {
            "logptrel": np.log(jets.pt / axis.pt),
            "logerel": np.log(jets.E / axis.E),
            "deltaR": np.hypot(deta, dphi),
        }
        feed = {}
        for name in config["input_names"]:
            columns = []
            for variable, info in config[name]["var_infos"].items():
                x = (values[variable.removeprefix("part_")] - info["median"]) * info["norm_factor"]
                x = np.minimum(np.maximum(x, info["lower_bound"]), info["upper_bound"])
                columns.append(ak.fill_none(ak.pad_none(x, 128, clip=True), 0).to_numpy())
            feed[name] = np.stack(columns, axis=1, dtype=np.float32)
        parts = [model.run(None, {k: v[i : i + batch] for k, v in feed.items()})[0] for i in range(0, len(jets), batch)]
        signal, background = np.concatenate(parts).T[[8, 0]]
        return signal / (signal + background)

    return score
