"""Choose the reader for a file, and make an instance of what it reads."""

from pathlib import Path
from typing import Any

from landscape_pipe.formats import coo, coordinates, dimacs, edge_list, matrix_market, metis, tsplib
from landscape_pipe.formats.edges import Graph
from landscape_pipe.formats.text import Text
from landscape_pipe.problems.base import Arrays
from landscape_pipe.problems.graph import split_diagonal
from landscape_pipe.problems.instance import Instance
from landscape_pipe.problems.tsp import towns


def read(kind: str, path: Path, name: str, options: dict[str, Any], **hints: Any) -> Instance:
    """`options` say how the instance is walked, `hints` how the file is read."""
    text = Text(path)
    if kind == "tsp":
        arrays, metric = tsplib.read(text) if text.head(tsplib.SIGNATURE) else (_points(text), None)
        return Instance(
            kind, towns(arrays), arrays, options | ({"metric": metric} if metric else {}), name=name
        )
    if kind == "bqm":
        graph, vartype = coo.read(text, hints["vartype"])
        options = options | {"vartype": vartype}
    elif declared := coo.declared_vartype(text):
        raise text.error(
            declared[0], f"this header marks a dimod model, whose signs differ from {kind}; use kind: bqm"
        )
    elif kind == "ising":
        graph = edge_list.read(text, fields=True)
    else:
        graph = _graph(text, kind, **hints)
    arrays = {"edges": graph.edges, "weights": graph.weights}
    if kind in ("ising", "bqm"):
        arrays = split_diagonal(len(graph.labels), graph.edges, graph.weights)
    return Instance(kind, len(graph.labels), arrays | {"labels": graph.labels}, options, name=name)


def _points(text: Text) -> Arrays:
    return {"points": coordinates.read(text)}


def _graph(text: Text, kind: str, format: str | None = None, weighted: bool = True) -> Graph:
    if format is None:
        if text.suffix == ".mtx" or text.head("MatrixMarket"):
            format = "matrix-market"
        elif text.suffix == ".col" or text.head(r'^[\s"]*p\W+\w+\W+\d'):
            format = "dimacs"
        elif text.suffix in (".graph", ".metis", ".mgraph"):
            format = "metis"
    match format:
        case "matrix-market":
            graph = matrix_market.read(text, weighted, signed=kind == "maxcut")
        case "dimacs":
            graph = dimacs.read(text)
        case "metis":
            graph = metis.read(text)
        case _:
            graph = edge_list.read(text, rudy=kind == "maxcut")
    return graph if weighted else Graph(graph.labels, graph.edges, graph.weights**0)
