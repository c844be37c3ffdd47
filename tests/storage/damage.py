"""Changes to a model file that keep its zip sound, so that they reach the checks behind it."""

import contextlib
import copy
import json
import warnings
import zipfile

import numpy as np

import yanagi as yg

ODD_VALUES = [
    None,
    True,
    -1,
    0,
    1,
    2,
    7,
    2**31,
    10**30,
    0.5,
    -1e308,
    "",
    "x",
    "log(",
    [],
    [0],
    [[]],
    {},
    {"$float": "nan"},
]


def unpack(path):
    with zipfile.ZipFile(path) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    return json.loads(members.pop("model.json")), members


def pack(path, tree, members):
    with zipfile.ZipFile(path, "w") as archive:
        for name, content in {"model.json": json.dumps(tree), **members}.items():
            archive.writestr(name, content)
    return path


def places(node):
    """Every (container, key) in a JSON tree, with only the first few items of a list."""
    for key in node if isinstance(node, dict) else range(min(len(node), 3)) if isinstance(node, list) else ():
        yield node, key
        yield from places(node[key])


def damaged(tree, members, below, within=None):
    """One change, chosen through `below(n)`, which gives a whole number under n. `within` is a key."""
    tree, members = copy.deepcopy(tree), dict(members)
    found = list(places(tree))
    if within:
        found = [place for node, key in found if key == within for place in [(node, key), *places(node[key])]]
    arrays = [node for node, key in found if key == "$array" and members.get(f"arrays/{node[key]}")]
    if arrays and below(3) == 0:
        node = arrays[below(len(arrays))]
        name = f"arrays/{node['$array']}"
        array = np.frombuffer(members[name], node["dtype"]).reshape(node["shape"] or -1).copy()
        if below(4) == 0:
            array = np.concatenate([array, array[:1]]) if below(2) else array[:-1]
            node["shape"] = list(array.shape)
        else:
            odd = [np.nan, np.inf, -1, 0, 1e300] if array.dtype.kind == "f" else [-2, -1, 0, 1, 3, 100, 2**31 - 1]
            with np.errstate(over="ignore"):
                array.flat[below(array.size)] = np.array(odd[below(len(odd))]).astype(array.dtype)
        members[name] = array.tobytes()
        return tree, members
    node, key = found[below(len(found))]
    if (how := below(6)) == 0:
        del node[key]
    elif how == 1:
        other, other_key = found[below(len(found))]
        node[key] = copy.deepcopy(other[other_key])
    else:
        node[key] = copy.deepcopy(ODD_VALUES[below(len(ODD_VALUES))])
    return tree, members


def load_and_use(path, data):
    """Whether it loaded. Anything but a YanagiError is a fault, on loading or after it."""
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("error", RuntimeWarning)
            model = yg.load(path)
    except yg.YanagiError as error:
        assert "\n" not in str(error)
        return False
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        for use in ("predict", "augment", "predict_proba", "predict_interval", "tidy", "glance"):
            with contextlib.suppress(yg.YanagiError):
                if hasattr(model, use):
                    getattr(model, use)(*[data] * (use not in ("tidy", "glance")))
    return True
