"""Graphs of networkx: in memory, as GML or GraphML, and as its edge lists with dicts of attributes."""

import io
import re
from typing import TYPE_CHECKING

import numpy as np

from landscape_pipe.formats.listing import WEIGHT_NAMES, Blame, GraphFormat, Listing, Reading, as_labels
from landscape_pipe.formats.text import MOST_DIGITS, Text, without_comments

if TYPE_CHECKING:
    from networkx import Graph

FIELD_NAMES = ("h", "field", "bias")  # attributes of nodes that the user may mean as fields


def entries(graph: "Graph", form: str, error: Blame, reading: Reading) -> Listing:
    """List the edges of a graph, with the attribute `weight` or its like, which is 1 where it is missing.

    Args:
        graph: The graph, whose nodes keep their order.
        form: The format of its file in words; empty for a graph from memory.
        error: Makes the errors.
        reading: What the problem wants. For spins, attributes that may be couplings or fields are refused.

    Returns:
        Its edges.
    """
    place = {node: k for k, node in enumerate(graph)}
    edges = list(graph.edges(data=True))
    pairs = np.array([(place[u], place[v]) for u, v, _ in edges], np.int32).reshape(-1, 2)
    of_edges = [attributes for _, _, attributes in edges]
    defaults = graph.graph.get("edge_default", {})

    spelling = {str(key).lower(): key for attributes in (defaults, *of_edges) for key in attributes}
    weight_key = next((spelling[name] for name in (*WEIGHT_NAMES, "j") if name in spelling), None)
    default = defaults.get(weight_key, 1)
    try:
        weights = np.array([attributes.get(weight_key, default) for attributes in of_edges], float)
        weights = weights.reshape(len(edges))
    except (TypeError, ValueError):
        raise error(None, f"an edge has a {weight_key!r} that is no number") from None

    edge_keys = sorted(repr(key) for key in set(spelling.values()) - {weight_key, "id"})
    node_keys = sorted({repr(key) for node in graph.nodes.values() for key in node if key != "label"})
    if reading.has_fields:
        if weight_key is None and edge_keys:
            listed = ", ".join(edge_keys)
            raise error(None, f"the edges have {listed}, but no 'weight'; rename the coupling so")
        fields = [key for key in node_keys if key.lower().strip("'") in FIELD_NAMES]
        if form and fields:
            raise error(None, f"the nodes' {fields[0]} is not read; a field is an edge from a node to itself")

    ignored = []
    if edge_keys:
        ignored.append(f"the edges' {', '.join(edge_keys)}")
    if node_keys:
        ignored.append(f"the nodes' {', '.join(node_keys)}")
    if weight_key not in (None, "weight"):
        form += f" with the weights {weight_key!r}"
    lines = np.zeros(len(pairs), np.int32)
    return Listing(form, as_labels(graph), pairs, weights if weight_key else None, lines, ignored=ignored)


def read_gml(text: Text, reading: Reading) -> Listing:
    """Read a GML file. Nodes go by their `label` if each has a different one, and else by their `id`.

    Args:
        text: The file.
        reading: What the problem wants.

    Returns:
        Its edges.
    """
    import networkx as nx  # slow to import

    with text.blamed("GML"):
        graph = nx.parse_gml(text.whole_text().removeprefix("\n"), label=None)
    listing = entries(graph, "GML", text.error, reading)
    names = [str(node.get("label", "")) for node in graph.nodes.values()]
    if all(names) and len(set(names)) == len(names):
        listing.labels = as_labels(names)
    return listing


def read_graphml(text: Text, reading: Reading) -> Listing:
    """Read a GraphML file, which must hold one graph.

    Args:
        text: The file.
        reading: What the problem wants.

    Returns:
        Its edges.
    """
    import networkx as nx

    with text.blamed("GraphML"):
        graphs = list(nx.readwrite.graphml.GraphMLReader()(path=io.BytesIO(text.raw())))
    if len(graphs) != 1:
        raise text.error(None, f"expected one graph in GraphML's namespace, found {len(graphs)}")
    return entries(graphs[0], "GraphML", text.error, reading)


def read_edge_list(text: Text, reading: Reading) -> Listing:
    """Read lines such as `a b {'weight': 2}`, as `networkx.write_edgelist` writes them.

    Args:
        text: The file.
        reading: What the problem wants.

    Returns:
        Its edges. If all nodes are numbers, they go in rising order.
    """
    import networkx as nx

    form = "an edge list of networkx"
    rows = _tidy_rows(text)
    with text.blamed(form):
        graph = nx.parse_edgelist(rows, comments=None, create_using=nx.MultiDiGraph)
    listing = entries(graph, form, text.error, reading)
    if all(name.isascii() and name.isdigit() and len(name) <= MOST_DIGITS for name in graph):
        listing.labels, places = np.unique(listing.labels.astype(np.int64), return_inverse=True)
        listing.pairs = places[listing.pairs]
    return listing


def _tidy_rows(text: Text) -> list[str]:
    """Check each line below any title, since networkx would skip one that is too short."""
    rows: list[str] = []
    for number, line in enumerate(without_comments(text.whole_text()).split("\n")):
        ends, brace, attributes = line.partition("{")
        names = ends.replace(",", " ").replace(";", " ").split()
        if brace and len(names) == 2:
            rows.append(f"{' '.join(names)} {brace}{attributes}")
        elif brace or (rows and line.strip()):
            raise text.error(number, "expected two names without spaces, and a dict such as {'weight': 2}")
    # networkx writes NumPy's numbers as np.float64(2.0), but cannot read that.
    return [re.sub(r"np\.\w+\(([^()]*)\)", r"\1", row) for row in rows]


GML = GraphFormat(read_gml, suffixes=(".gml",), signature=r"^\s*graph\s*\[")
GRAPHML = GraphFormat(read_graphml, suffixes=(".graphml",), signature=r"<graphml\b")
EDGE_LIST = GraphFormat(read_edge_list, signature=r"^[^#%\n{]+[\s,;]\{('[^\n]*)?\}")
