"""Readers, on small files of our own and on the public collections."""

import gzip
import re

import exact
import numpy as np
import pytest
from landscapes import LIST

import landscape_pipe as lp

PAIRS = [[0, 1], [0, 3], [1, 2], [2, 3], [3, 4]]
WEIGHTS = [2, 1, 3, 4, 5]
POINTS = [[0, 0], [3, 4], [6.5, 1], [2, -2], [9, 9]]
COORDINATES = "".join(f"{k} {x} {y}\n" for k, (x, y) in enumerate(POINTS, 1))
TSP = f"NAME: five\nTYPE: TSP\nDIMENSION: 5\nEDGE_WEIGHT_TYPE: EUC_2D\nNODE_COORD_SECTION\n{COORDINATES}EOF\n"
EXPLICIT = "TYPE: TSP\nDIMENSION: 4\nEDGE_WEIGHT_TYPE: EXPLICIT\nEDGE_WEIGHT_FORMAT: {}\n"
EXPLICIT += "EDGE_WEIGHT_SECTION\n{}\nEOF\n"
FULL = EXPLICIT.format("FULL_MATRIX", "0 1 2 3\n1 0 4 5\n2 4 0 6\n3 5 6 0")
MTX = "%%MatrixMarket matrix coordinate real symmetric\n5 5 6\n1 1 7\n2 1 2\n4 1 1\n3 2 3\n4 3 4\n5 4 5\n"
METIS = "5 5 001\n2 2 4 1\n1 2 3 3\n2 3 4 4\n1 1 3 4 5 5\n4 5\n"
DIMACS = "c five nodes\np edge 5 6\ne 1 2\ne 1 4\ne 2 3\ne 3 4\ne 4 5\ne 2 1\n"
COO = "# vartype=SPIN\n0 0 0.5\n0 1 1e-3\n1 7 -2\n7 1 -1\n"
GRAPH = {"edges": PAIRS, "weights": WEIGHTS}
SAMPLES = {
    "a.tsp": ("tsp", TSP, {"points": [[*point, 0] for point in POINTS]}),
    "b.tsp": ("tsp", FULL, {"distances": [1, 2, 3, 4, 5, 6]}),
    "towns.csv": ("tsp", "id x y\n" + COORDINATES, {"points": [[*point, 0] for point in POINTS]}),
    "G1": ("maxcut", "5 5\n" + LIST, GRAPH),
    "j.txt": ("ising", LIST + "2 2 -0.5\n", GRAPH | {"fields": [0, -0.5, 0, 0, 0]}),
    "a.coo": ("bqm", COO, {"edges": [[0, 1], [1, 2]], "weights": [1e-3, -3], "fields": [0.5, 0, 0]}),
    "a.graph": ("bipartition", METIS, GRAPH),
    "a.mtx": ("bipartition", MTX, GRAPH),
    "a.edges": ("bipartition", LIST, GRAPH),
    "a.col.csv": ("coloring", "1 2\n1 4\n2 3\n3 4\n4 5\n", {"edges": PAIRS}),
    "a.col": ("coloring", DIMACS, {"edges": PAIRS}),
}


def separated(mark):
    return lambda text: re.sub(r"(?<=[\de]) (?=[-\d])", mark, text)


VARIANTS = {
    "clean": lambda text: text,
    "crlf": lambda text: text.replace("\n", "\r\n"),
    "cr": lambda text: text.replace("\n", "\r"),
    "bom": lambda text: "\ufeff" + text,
    "tabs": lambda text: text.replace(" ", "\t"),
    "commas": separated(","),
    "commas and spaces": separated(", "),
    "semicolons and decimal commas": lambda text: separated(";")(text).replace(".", ","),
    "blank lines": lambda text: "\n" + text.replace("\n", "\n \n"),
    "empty rows": lambda text: text.replace("\n", "\n,,\n"),
    "comments": lambda text: "# made by Zoë\n" + text.replace("\n", "\n% remark 1 2 3\n"),
    "comments at line ends": lambda text: re.sub(r"(\d)\n", r"\1  # remark\n", text),
    "lower case": str.lower,
    "upper case": str.upper,
    "no EOF": lambda text: text.replace("EOF\n", "").rstrip(),
    "pasted from Markdown": lambda text: f"```text\n{text}```\n",
    "title": lambda text: "My favourite instance\n" + text,
}


def read(tmp_path, kind, name, text, **keys):
    (tmp_path / name).write_bytes(gzip.compress(text.encode()) if name.endswith(".gz") else text.encode())
    return lp.problem(kind, file=tmp_path / name, **({"colors": 3} if kind == "coloring" else {}), **keys)


@pytest.mark.parametrize("name", SAMPLES)
def test_the_way_a_file_was_saved_does_not_matter(tmp_path, name):
    kind, text, arrays = SAMPLES[name]
    clean = read(tmp_path, kind, name + ".gz", text)
    for key, expected in arrays.items():
        assert clean.arrays[key].tolist() == expected
    for variant, change in VARIANTS.items():
        other = read(tmp_path, kind, name, change(text))
        assert (other.fingerprint, other.stream(1)) == (clean.fingerprint, clean.stream(1)), variant


@pytest.mark.parametrize(
    ("sample", "text"),
    [
        ("j.txt", "0 1 2\n3 0 1\n1 1 -0.5\n1 2 3\n2 3 4\n3 4 5\n"),
        ("j.txt", "J,i,j\n2,1,2\n1,1,4\n3,2,3\n4,3,4\n5,4,5\n-0.5,2,2"),
        ("j.txt", "5 5\n" + LIST + "2.0 2.0 −0.5"),
        ("towns.csv", "".join(f"{x} {y}\n" for x, y in POINTS)),
        ("towns.csv", "5\n" + COORDINATES),
        (
            "a.edges",
            ",source,target,weight\n"
            + "".join(f"{k},{i},{j},{WEIGHTS[k]}\n" for k, (i, j) in enumerate(PAIRS)),
        ),
        ("a.col.csv", "id,source,target\n" + "".join(f"{k},{i},{j}\n" for k, (i, j) in enumerate(PAIRS))),
        ("towns.csv", "".join(f'"Town no. {k}, North",{x},{y}\n' for k, (x, y) in enumerate(POINTS))),
        ("towns.csv", ",Y,X\n" + "".join(f"{k},{y},{x}\n" for k, (x, y) in enumerate(POINTS))),
        ("a.tsp", TSP.replace(COORDINATES, "".join(f"{k} {x} {y}\n" for k, (x, y) in enumerate(POINTS)))),
        ("a.tsp", TSP.replace("1 0 0\n2 3 4", "2 3 4\n1 0 0")),
        ("a.graph", METIS.replace("001", "11").replace("\n", "\n7 ", 5)),
        ("a.mtx", MTX.replace("symmetric", "general")),
        ("a.mtx", "%%MatrixMarket matrix array real symmetric\n5 5\n" + "\n".join("020100300040050")),
        ("a.col", DIMACS.replace("5 6", "5 5")),
        *(
            ("b.tsp", EXPLICIT.format(layout, " ".join(numbers)))
            for layouts, numbers in [
                (("UPPER_ROW", "LOWER_COL"), "123456"),
                (("LOWER_ROW", "UPPER_COL"), "124356"),
                (("UPPER_DIAG_ROW", "LOWER_DIAG_COL"), "0123045060"),
                (("LOWER_DIAG_ROW", "UPPER_DIAG_COL"), "0102403560"),
            ]
            for layout in layouts
        ),
    ],
)
def test_other_spellings_of_the_same_instance(tmp_path, sample, text):
    kind, clean, _ = SAMPLES[sample]
    assert read(tmp_path, kind, sample, text).fingerprint == read(tmp_path, kind, sample, clean).fingerprint


def test_an_empty_metis_line_is_a_node_without_neighbours(tmp_path):
    instance = read(tmp_path, "bipartition", "g.txt", "5 2\n3\n\n1 4\n3\n", format="metis")
    assert (instance.variables, instance.arrays["edges"].tolist()) == (5, [[0, 2], [2, 3]])


@pytest.mark.parametrize(
    ("metric", "point", "length"),
    [
        ("EUC_2D", "1.5 2", 3),
        ("EUC_3D", "1 2 2.5", 3),
        ("CEIL_2D", "1 2", 3),
        ("MAN_2D", "1.3 -2.3", 4),
        ("MAN_3D", "1 2 3.4", 6),
        ("MAX_2D", "1 -2.5", 3),
        ("MAX_3D", "1 2 7.4", 7),
        ("ATT", "10 0", 4),
        ("XRAY1", "350 2 3", 1000),
        ("XRAY2", "350 2 3", 800),
    ],
)
def test_tsplib_rounding(tmp_path, metric, point, length):
    origin = " ".join("0" for _ in point.split())
    text = f"DIMENSION: 4\nEDGE_WEIGHT_TYPE: {metric}\nNODE_COORD_SECTION\n1 {point}\n"
    problem = read(tmp_path, "tsp", "a", text + "".join(f"{k} {origin}\n" for k in (2, 3, 4))).problem
    assert problem.energy(np.arange(4)) == 2 * length


@pytest.mark.parametrize(
    ("sample", "old", "new", "message"),
    [
        ("a.tsp", "DIMENSION: 5", "DIMENSION: 6", "line 3: DIMENSION is 6, but 5 towns follow"),
        ("a.tsp", "DIMENSION: 5", "DIMENSION: 900000", "line 3: 900000 is above the limit of 65,000 towns"),
        ("a.tsp", "TYPE: TSP", "TYPE: ATSP", "line 2: an asymmetric TSP"),
        ("a.tsp", "EOF", "FIXED_EDGES_SECTION\n1 2\n-1", "line 11: fixed edges"),
        ("a.tsp", "6.5", "NaN", "line 8: NaN is not a finite number"),
        ("a.tsp", "6.5", "6,5", "line 8: commas within numbers"),
        ("a.tsp", "5 9 9", "7 9 9", "line 10: town 7 is out of the range 1 to 5"),
        ("a.tsp", "5 9 9", "4 9 9", "line 10: town 4 is listed twice"),
        ("a.tsp", "EUC_2D", "SPECIAL", "line 4: EDGE_WEIGHT_TYPE SPECIAL is not one of"),
        ("b.tsp", "2 4 0", "2 9 0", "line 8: the matrix is asymmetric"),
        ("b.tsp", "6 0", "6", "line 4: FULL_MATRIX of DIMENSION 4 has 16 entries, but 15 follow"),
        ("towns.csv", "id x y\n1", "8", "line 1: the first column may be"),
        ("towns.csv", "id x y\n" + COORDINATES, "Aa,n/a,1\n" + "Bb,1,2\n" * 4, "line 1: expected a number"),
        ("towns.csv", "5 9 9", "Total 9 9", "line 6: this row sums up"),
        ("towns.csv", "x y", "lat lon", "line 2: degrees"),
        ("towns.csv", "3 4", "3", "line 3: expected 3 fields"),
        ("G1", "5 5\n1", "5 6\n1", "line 1: the header announces 6 edges, but 5 follow"),
        ("G1", "5 5\n1", "5e9 5\n1", "line 1: 5e9 is above the limit"),
        ("G1", "4 5 5", "4 6 5", "line 6: node 6 is out of the range 1 to 5"),
        ("G1", "4 5 5", "4 0 5", "line 6: node 0 is out of the range 1 to 5"),
        ("G1", "4 5 5", "2 1 2", "line 6: the pair 2 1 is already on line 2"),
        ("G1", "2 3 3", "2,,3", "line 4: expected a number, found '2,,3'"),
        ("j.txt", "1 2 2", "# vartype=SPIN\n1 2 2", "line 1: this header marks a dimod model"),
        ("j.txt", "1 2 2", "l 2 2", "line 1: expected a number, found 'l'"),
        ("j.txt", "2 3 3", "2 3", "line 3: expected 3 fields"),
        ("j.txt", "2 3 3", "2 3.5 3", "line 3: expected a whole number"),
        ("j.txt", "2 3 3", "2 3 inf", "line 3: inf is not a finite number"),
        ("j.txt", "2 3 3", "2\0 3 3", "line 3: this is not plain text"),
        ("a.coo", "# vartype=SPIN\n", "", "line 1: there is no `# vartype=` header"),
        ("a.graph", "5 5 001", "5 4 001", "line 1: the header announces 4 edges"),
        ("a.graph", "\n4 5\n", "\n", "line 1: the header announces 5 nodes, but 4 lists"),
        ("a.graph", "\n4 5\n", "\n4 6\n", "line 6: edge 5–4 must be listed once from each end"),
        ("a.graph", METIS, "2 1 10\n1 2\n5 1\n", "line 3: nodes have different weights"),
        ("a.mtx", "5 5 6", "5 5 7", "line 2: the header announces 7 entries"),
        ("a.mtx", "5 4 5", "6 4 5", "line 8: Row index out of bounds"),
        ("a.mtx", "5 4 5", "5 4 nan", "line 8: nan is not a finite number"),
        ("a.mtx", "5 4 5", "5 4 -5", "line 8: a negative entry"),
        ("a.mtx", "5 4 5", "1 2 2", "line 8: the pair 1 2 is already on line 4"),
        ("a.edges", LIST, "4 5\n1 2\n2 3\n", "line 1: the header announces 5 edges"),
        ("a.edges", LIST, "6 5\n1 2\n2 3\n3 4\n4 5", "line 1: `6 5` may be an edge or a header"),
        (
            "towns.csv",
            "id x y\n" + COORDINATES,
            "east north people\n" + "0.5 1 9\n" * 4,
            "line 2: the column 'people'",
        ),
        ("a.col", "5 6", "5 9", "line 2: the header announces 9 edges"),
        ("a.col", "e 4 5", "e 4 8", "line 7: node 8 is out of the range"),
    ],
)
def test_no_silent_misread(tmp_path, sample, old, new, message):
    kind, text, _ = SAMPLES[sample]
    assert old in text
    with pytest.raises(lp.LandscapeError, match=re.escape(f"{sample}, {message}")):
        read(tmp_path, kind, sample, text.replace(old, new))


@exact.needs_data
def test_tsplib_collection_and_its_optimal_tours():
    folder = exact.DATA / "tsplib"
    best = dict(re.findall(r"(\w+) : (\d+)", (folder / "bestSolutions.txt").read_text()))
    checked = 0
    for file in folder.glob("*.tsp"):
        if file.stem == "linhp318":
            with pytest.raises(lp.LandscapeError, match="fixed edges"):
                lp.problem("tsp", file=file)
            continue
        problem = lp.problem("tsp", file=file).problem
        assert problem.size == int(re.search(r"\d+", file.stem)[0])
        if (solution := file.with_suffix(".opt.tour")).exists():
            tour = np.array(solution.read_text().split("TOUR_SECTION")[1].split()[: problem.size], int)
            assert problem.energy(tour - tour.min()) == int(best[file.stem]), file
            checked += 1
    assert checked == len(list(folder.glob("*.opt.tour")))


@exact.needs_data
def test_graph_collections_and_their_partitions():
    for name, cut in (("add20", 596), ("uk", 20)):
        problem = lp.problem("bipartition", file=exact.DATA / f"graphs/{name}.graph").problem
        sides = np.loadtxt(exact.DATA / f"graphs/{name}.2.ptn", int)
        assert problem.energy(np.argsort(sides == np.bincount(sides).argmax())) == cut
    for file in (exact.DATA / "maxcut").iterdir():
        problem, (i, j, w) = lp.problem("maxcut", file=file).problem, np.loadtxt(file, int, skiprows=1).T
        spins = problem.random_state(np.random.default_rng(0))
        assert problem.energy(spins) == -w[spins[i - 1] != spins[j - 1]].sum()
    for file in (exact.DATA / "coloring").iterdir():
        problem = lp.problem("coloring", file=file, colors=2).problem
        edges = {frozenset(pair) for pair in re.findall(r"^e (\d+) (\d+)", file.read_text(), re.MULTILINE)}
        assert problem.energy(np.zeros(problem.size)) == len(edges)


@exact.needs_data
def test_labs_optima_have_their_published_energies():
    for row in (exact.DATA / "labs/labs_optima.csv").read_text().split()[1:]:
        size, energy, sequence = row.split(",")
        spins = np.array([2 * int(bit) - 1 for bit in sequence])
        assert not sequence or lp.problem("labs", size=size).problem.energy(spins) == int(energy)
