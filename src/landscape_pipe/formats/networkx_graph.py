"""Graphs of networkx: in memory, as GML or GraphML, and as its edge lists with dicts of attributes."""

import io
import re
from typing import TYPE_CHECKING

import numpy as np

from landscape_pipe.formats.listing import WEIGHT_NAMES, Blame, GraphFormat, Listing, Reading, as_labels
from landscape_pipe.formats.text import Text, without_comments

if TYPE_CHECKING:
    from networkx import Graph


def entries(graph: "Graph", form: str, error: Blame, reading: Reading) -> Listing:
    """With the attribute `weight` or its like, which is 1 where it is missing. Nodes keep their order."""
    place, edges = {node: k for k, node in enumerate(graph)}, list(graph.edges(data=True))
    pairs = np.array([(place[u], place[v]) for u, v, _ in edges], np.int32).reshape(-1, 2)
    default = graph.graph.get("edge_default", {})
    attributes = {str(key).lower(): key for own in (default, *(own for *_, own in edges)) for key in own}
    name = next((attributes[own] for own in (*WEIGHT_NAMES, "j") if own in attributes), None)
    try:
        weights = np.array([own.get(name, default.get(name, 1)) for *_, own in edges], float)
        weights = weights.reshape(len(edges))
    except (TypeError, ValueError):
        raise error(None, f"an edge has a {name!r} that is no number") from None
    others = sorted(map(repr, set(attributes.values()) - {name, "id"}))
    of_nodes = sorted({repr(key) for own in graph.nodes.values() for key in own if key != "label"})
    if reading.meaning in ("ising", "bqm"):
        if name is None and others:
            raise error(None, f"the edges have {', '.join(others)}, but no 'weight'; rename the coupling so")
        if form and (fields := [own for own in of_nodes if own.lower().strip("'") in ("h", "field", "bias")]):
            raise error(None, f"the nodes' {fields[0]} is not read; a field is an edge from a node to itself")
    ignored = [f"the {of} {', '.join(own)}" for of, own in (("edges'", others), ("nodes'", of_nodes)) if own]
    form += f" with the weights {name!r}" * (name not in (None, "weight"))
    lines = np.zeros(len(pairs), np.int32)
    return Listing(form, as_labels(graph), pairs, weights if name else None, lines, ignored=ignored)


def read_gml(text: Text, reading: Reading) -> Listing:
    """Nodes go by their `label` if all have one of their own, and else by their `id`."""
    import networkx as nx  # slow to import

    with text.blamed("GML"):
        graph = nx.parse_gml(text.whole_text()[1:], label=None)
    listing, names = (
        entries(graph, "GML", text.error, reading),
        [str(own.get("label", "")) for own in graph.nodes.values()],
    )
    if all(names) and len(set(names)) == len(names):
        listing.labels = as_labels(names)
    return listing


def read_graphml(text: Text, reading: Reading) -> Listing:
    """A file with one graph."""
    import networkx as nx

    with text.blamed("GraphML"):
        graphs = list(nx.readwrite.graphml.GraphMLReader()(path=io.BytesIO(text.raw())))
    if len(graphs) != 1:
        raise text.error(None, f"expected one graph in GraphML's namespace, found {len(graphs)}")
    return entries(graphs[0], "GraphML", text.error, reading)


def read_edge_list(text: Text, reading: Reading) -> Listing:
    """networkx would skip a line that is too short, so each is looked at first."""
    import networkx as nx

    rows: list[str] = []
    for number, line in enumerate(without_comments(text.whole_text()).split("\n")):
        ends, brace, attributes = line.partition("{")
        if brace and len(names := ends.replace(",", " ").replace(";", " ").split()) == 2:
            rows.append(f"{names[0]} {names[1]} {{{attributes}")
        elif brace or (rows and line.strip()):
            raise text.error(number, "expected two names without spaces, and a dict such as {'weight': 2}")
    with text.blamed(
        "an edge list of networkx"
    ):  # which writes NumPy's numbers as np.float64(2.0), but cannot read that
        rows = [re.sub(r"np\.\w+\(([^()]*)\)", r"\1", row) for row in rows]
        graph = nx.parse_edgelist(rows, comments=None, create_using=nx.MultiDiGraph)
    listing = entries(graph, "an edge list of networkx", text.error, reading)
    if all(name.isascii() and name.isdigit() and len(name) < 19 for name in graph):
        listing.labels, places = np.unique(listing.labels.astype(np.int64), return_inverse=True)
        listing.pairs = places[listing.pairs]
    return listing


GML = GraphFormat(read_gml, (".gml",), r"^\s*graph\s*\[")
GRAPHML = GraphFormat(read_graphml, (".graphml",), r"<graphml\b")
EDGE_LIST = GraphFormat(read_edge_list, (), r"^[^#%\n{]+[\s,;]\{('[^\n]*)?\}")
