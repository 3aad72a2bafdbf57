"""Cuts the exported batches of tests/pt2 into one small archive for each result."""

import io
import json
import zipfile

import torch

from tests.pt2.programs import FORMS
from tests.pt2.test_operators import BATCHES

MODEL = "models/model.json"
INDICES = ("data/weights/model_weights_config.json", "data/constants/model_constants_config.json")
TABLES = ("tensor_values", "sym_int_values", "sym_bool_values", "sym_float_values")


def strings_in(value):
    if isinstance(value, dict):
        value = list(value.values())
    if isinstance(value, list):
        return set().union(*map(strings_in, value))
    return {value} if isinstance(value, str) else set()


def cut(members, result):
    """The members that `result`, one of the program's output specifications, needs."""
    model = json.loads(members[MODEL])
    graph, signature = model["graph_module"]["graph"], model["graph_module"]["signature"]
    needed, nodes = strings_in(result), []
    for node in reversed(graph["nodes"]):
        if needed & strings_in(node["outputs"]):
            needed |= strings_in([node["outputs"], [given["arg"] for given in node["inputs"]]])
            nodes.insert(0, node | {"metadata": {}})
    # Symbols get their values from inputs.
    keeps_inputs = bool(model["range_constraints"])
    inputs = [
        spec
        for spec in signature["input_specs"]
        if needed & strings_in(spec) or (keeps_inputs and "user_input" in spec)
    ]
    needed |= strings_in(inputs)
    tables = {name: {k: v for k, v in graph[name].items() if k in needed} for name in TABLES}
    model["graph_module"] = {
        "graph": {"nodes": nodes, **tables},
        "signature": {"input_specs": inputs, "output_specs": [result]},
    }
    keys = ("graph_module", "range_constraints", "schema_version", "guards_code")
    kept = {"archive_format": b"pt2", MODEL: compact({key: model[key] for key in keys})}
    for index in INDICES:
        entries = {k: v for k, v in json.loads(members[index])["config"].items() if k in needed}
        kept[index] = compact({"config": entries})
        for entry in entries.values():
            name = f"{index.rpartition('/')[0]}/{entry['path_name']}"
            kept[name] = members[name]
    return kept


def compact(value):
    return json.dumps(value, separators=(",", ":")).encode()


def as_members(members):
    return b"".join(b"\n--- %s\n%s" % (name.encode(), data) for name, data in members.items())


def as_zip(members):
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w") as archive:
        for name, data in members.items():
            archive.writestr(f"model/{name}", data)
    return file.getvalue()


def seeds():
    for number, batch in enumerate(BATCHES):
        exported = batch.export()
        for form in FORMS:
            file = io.BytesIO()
            torch.export.save(exported if form == "saved" else exported.run_decompositions(), file)
            with zipfile.ZipFile(file) as archive:
                members = {n.partition("/")[2]: archive.read(n) for n in archive.namelist()}
            results = json.loads(members[MODEL])["graph_module"]["signature"]["output_specs"]
            for position, result in enumerate(results):
                write = as_zip if position == 0 else as_members
                yield f"{form}_{number}_{position}", write(cut(members, result))
