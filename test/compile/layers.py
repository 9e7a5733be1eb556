"""Checks that no include goes against the layers: layers.py LAYER=USED,USED..."""

import re
import sys

from compiler import ROOT, report

uses = {layer: {layer, *filter(None, used.split(","))}
        for layer, used in (argument.split("=") for argument in sys.argv[1:])}

# The umbrella of act::act stands above all of that library's layers, which are those under rpc.
uses["act"] = uses["rpc"] - {"rpc"} | {"act"}
for used in uses.values():
    if "rpc" in used:
        used.add("act")
uses["asio"] = {"asio", "proactor"}  # The header that picks one of the two Asios.

# The layer that brings in each outside library.
BRINGS = {"asio": "proactor", "msgpack": "rpc", "liburing": "services", "google": "grpc"}
INCLUDE = re.compile(r'^\s*#\s*include (<|"|ACT_ASIO_HEADER\()([^>")]+)', re.MULTILINE)
PRIVATE = re.compile(r"openssl/|liburing|nlohmann/|nghttp2/|zlib|asio/ssl")
CORE_STATE = re.compile(r"detail::dispatcher|loop(_|\(\))?(\.|->)(state|driver)\(\)")


def layer_of(path):
    """Of a path under include/act or lib: its folder, or else its name, as for rpc.hpp."""
    return re.match(r"[^/.]+", path)[0]


def check(subject):
    base, path = subject
    own = layer_of(str(path.relative_to(base)))
    complaints = []
    if own not in ("core", "proactor") and CORE_STATE.search(path.read_text()):
        complaints.append(f"{path}: use the members of issuer or initiator, not their state")
    for mark, name in INCLUDE.findall(path.read_text()):
        if mark == "ACT_ASIO_HEADER(":
            name = f"asio/{name}"
        elif layer_of(name) in ("asio", "boost") and own != "asio":
            complaints.append(f"{path}: include {name} through ACT_ASIO_HEADER")
        if name == "act/asio.hpp":
            layer = "core"
        elif name.startswith("act/"):
            layer = layer_of(name.removeprefix("act/"))
        elif mark == '"':
            layer = layer_of(name) if "/" in name else own
        elif name == "asio/error.hpp" and base.name == "lib":
            layer = "core"  # The code of a cancel is Asio's own.
        else:
            layer = BRINGS.get(layer_of(name), own)
        joins_umbrellas = path.parent == base and layer == "act"
        if layer not in uses[own] and not joins_umbrellas:
            complaints.append(f"{path}: the layer {own} may not include {name}")
        if base.name == "act" and PRIVATE.match(name):
            complaints.append(f"{path}: {name} must stay out of the installed headers")
    if re.search(r"(throw|catch \(const) std::system_error", path.read_text()):
        complaints.append(f"{path}: throw act::system_error and catch asio_system_error, "
                          "which also work on Boost")
    return "\n".join(complaints)


# An optional layer that this build leaves out is not checked.
optional = {"nats", "grpc"} - uses.keys()
sources = [(base, path) for base in (ROOT / "include/act", ROOT / "lib")
           for path in sorted(base.rglob("*.[chi]pp"))
           if layer_of(str(path.relative_to(base))) not in optional]
sys.exit(report(check, sources))
