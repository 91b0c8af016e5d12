"""Graphs from SNAP, KONECT and Gset edge lists, edge tables and Matrix Market files."""

import io
import re
from pathlib import Path

import numpy as np
from scipy import sparse

from drmax.arrays import Floats, Ints, Names
from drmax.files.grids import (
    MAX_CELLS,
    SAMPLE_ROWS,
    SEPARATORS,
    Grid,
    heading,
    is_text,
    read_grid,
    sniff,
    split_columns,
)
from drmax.files.numerals import Mark, is_numeral
from drmax.files.tables import Table, numbered
from drmax.files.text import FileError, located, read_text
from drmax.objectives.graphs import Edges, Graph, from_edges

MAX_NODES = 10_000_000

_TAILS = ("source", "from", "src", "tail", "node1", "node 1", "id 1", "fromnodeid")
_HEADS = ("target", "to", "dst", "destination", "head", "node2", "node 2", "id 2", "tonodeid")
_WEIGHTS = ("weight", "probability", "value")
_PREAMBLE = re.compile(r"(?:[ \t]*(?:[#%].*)?\n)*")
_COMMENT = re.compile(r"^[ \t]*[#%].*|[ \t]#[ \t].*", re.MULTILINE)


def read_graph(
    path: Path,
    *,
    directed: bool | None = None,
    weighted: bool = True,
    repeated: str | None = None,
    header: bool | None = None,
    decimal: Mark | None = None,
) -> Graph:
    """Read a graph whose nodes keep the names that the file gives them.

    Args:
        path: An edge list, an edge table or a Matrix Market file.
        directed: By default the edges have no direction, unless the file says that they have.
        weighted: Whether to take weights from the file, if it has any.
        repeated: How an edge that is listed again counts: "once", "sum" or "last".
        header: Whether the first row holds titles or counts, not an edge; needed only where that is unclear.
        decimal: The decimal mark of the weights; needed only where that is unclear.
    """
    text = read_text(path) if is_text(path) else None
    if text is not None and is_matrix_market(text):
        matrix = parse_matrix_market(path, text)
        if matrix.shape[0] != matrix.shape[1]:
            raise FileError(path, f"a graph needs a square matrix, but this one has shape {matrix.shape}")
        banner = text[:100].partition("\n")[0].lower()
        says_directed = "general" in banner and (matrix != matrix.T).nnz > 0
        listed = matrix if says_directed or directed else sparse.triu(matrix, format="coo")
        weights = listed.data if weighted and "pattern" not in banner else None
        edges = Edges(
            list(counting_names(matrix.shape[0])), *np.array(listed.coords, dtype=np.int64), weights
        )
        notes: list[str] = []
    else:
        preamble = _PREAMBLE.match(text or "")[0]  # type: ignore[index]
        if re.match(r"%\s*bip\b", preamble):
            raise FileError(path, "the two sides of this bipartite graph share ids; read it as a long table")
        says_directed = bool(re.match(r"%\s*asym\b|#\s*Directed graph", preamble))
        grid = read_grid(path) if text is None else _split_edges(path, text, preamble.count("\n"))
        edges, notes = _edges(path, grid, header, weighted, decimal)

    if says_directed:
        notes.append(
            "The file calls the graph directed"
            + ("; it is read as undirected." if directed is False else ".")
        )
    # Seen without direction, the two arcs between a pair of nodes are one edge with both weights.
    folded = says_directed and directed is False and edges.weights is not None
    with located(path):
        graph = from_edges(
            edges, says_directed if directed is None else directed, repeated or ("sum" if folded else "once")
        )
    return graph._replace(notes=tuple(f"{path.name}: {note}" for note in [*notes, *graph.notes]))


def counting_names(size: int, start: int = 1) -> Names:
    return tuple(map(str, range(start, start + size)))


def is_matrix_market(text: str) -> bool:
    return text[:100].lstrip().lower().startswith("%%matrixmarket")


def parse_matrix_market(path: Path, text: str) -> "sparse.coo_array[np.float64, tuple[int, int]]":
    """The matrix of a Matrix Market file, with both triangles if it is symmetric."""
    from scipy.io import mminfo, mmread

    content = text.strip().encode() + b"\n"
    try:
        rows, columns, entries, _, field, _ = mminfo(io.BytesIO(content))
        if max(rows, columns) > MAX_NODES or entries > MAX_CELLS:
            raise ValueError(f"the limits are {MAX_NODES:,} rows or columns and {MAX_CELLS:,} entries")
        if field == "complex" or not rows * columns:
            raise ValueError("it must have rows, columns and real entries")
        matrix = sparse.coo_array(mmread(io.BytesIO(content), spmatrix=False), dtype=np.float64)
        if not np.isfinite(matrix.data).all():
            raise ValueError("an entry is not finite")
    except (ValueError, OverflowError) as error:
        raise FileError(path, f"this Matrix Market file cannot be used: {error}") from None
    return matrix


def _split_edges(path: Path, text: str, skip: int) -> Grid:
    """The cells of an edge list. Its first row takes the header's place, whatever it turns out to be."""
    body = text.split("\n", skip)[-1]
    if "#" in body or "%" in body:
        body = _COMMENT.sub("", body)
    lines = list(filter(str.strip, body.split("\n", SAMPLE_ROWS)[:SAMPLE_ROWS]))
    if not lines:
        raise FileError(path, "there are no edges")
    by_blanks = all(re.match(r"\s*\d+\s+\d+(\s|$)", line) for line in lines[1:] or lines)
    separator, sample = sniff(body, separators=" " if by_blanks else SEPARATORS + " ")
    if separator == " ":
        body = body.replace("\t", " ")
        sample = [list(filter(None, row)) for row in sniff(body, separators=" ")[1]]
    top = next((index for index, row in enumerate(sample) if sum(map(bool, row)) > 1), None)
    if top is None:
        raise FileError(path, "an edge needs two nodes, separated by a blank, a tab or a comma", skip + 1)
    width = max(map(len, sample))
    columns = split_columns(path, "\n" * skip + body, separator, skip + top + 1, width)
    return Grid(sample[top] + [""] * (width - len(sample[top])), columns, skip + top + 2, separator in " ,")


def _edges(
    path: Path, grid: Grid, header: bool | None, weighted: bool, decimal: Mark | None
) -> tuple[Edges, list[str]]:
    first = [cell.strip() for cell in grid.header]
    if len(first) < 2:
        raise FileError(path, "a table of edges needs two columns of nodes")
    if header is None:
        header = _starts_with_header(path, first, grid)
    size = None
    if not header or _is_counts(first):
        size = int(first[0]) if header else None
        titles = ["source", "target", "weight", *[""] * len(first)][: len(first)]
        above = [[] if header else [cell] for cell in first]
        columns = [start + cells for start, cells in zip(above, grid.columns, strict=True)]
        grid = Grid(titles, columns, grid.first_row - (not header), grid.has_points)
    table = Table(path, grid, decimal, tidy_end=False)
    if size is not None and len(table) != int(first[1]):
        raise FileError(path, f"the first row announces {first[1]} edges, but {len(table)} follow")

    tail, head, weight = _edge_columns(table)
    (tails, heads), nodes = numbered(table.labels(tail), table.labels(head))
    nodes, tails, heads = _in_order(path, nodes, tails, heads, size)
    weights: Floats | None = None
    notes = []
    if weighted and weight is not None and any(table.texts(weight)):
        weights = table.numbers(weight, percentages=True)
        notes.append(f"The weights are those of column {weight + 1}.")
    return Edges(list(nodes), tails, heads, weights), notes


def _is_counts(row: list[str]) -> bool:
    return all(cell.isdecimal() and len(cell) < 12 for cell in row[:2])


def _starts_with_header(path: Path, first: list[str], grid: Grid) -> bool:
    """Whether the first row holds titles, or the numbers of nodes and edges."""
    tails, heads, *others = grid.columns
    headings = set(map(heading, first))
    if headings.intersection(_TAILS) and headings.intersection(_HEADS):
        return True
    if _is_counts(first):
        if others and not first[2] and any(others[0]):
            return True
        in_doubt = int(first[1]) == len(tails) and all(
            not node.isdecimal() or float(node) <= int(first[0]) for node in {*tails, *heads}
        )
    elif any(
        not is_numeral(title)
        and any(cells)
        and all(is_numeral(cell.strip()) for cell in cells[:SAMPLE_ROWS] if cell)
        for title, cells in zip(first, grid.columns, strict=True)
    ):
        return True
    else:
        in_doubt = bool(tails) and {*first[:2]}.isdisjoint(map(str.strip, tails + heads))
    if in_doubt:
        cause = (
            f"{' '.join(first).strip()!r} could be an edge or a header; set header = true or header = false"
        )
        raise FileError(path, cause, grid.first_row - 1)
    return False


def _edge_columns(table: Table) -> tuple[int, int, int | None]:
    """The columns of the two ends and of the weight: by their titles, or else by their order."""
    tail, head, weight = (
        next((table.position(title) for title in titles if table.has(title)), None)
        for titles in (_TAILS, _HEADS, _WEIGHTS)
    )
    others = [k for k, title in enumerate(table.titles) if title and k not in (tail, head, weight)]
    if tail is None or head is None:
        ends = sorted({tail, head, *others} - {None})  # type: ignore[type-var]
        if len(ends) < 2:
            raise table.header_error("a table of edges needs the columns source and target")
        tail, head, *others = ends  # type: ignore[assignment]
    numeric = [position for position in others if table.is_numeric(position)]
    if weight is None and len(numeric) == 1:
        weight = numeric[0]
    return tail, head, weight  # type: ignore[return-value]


def _in_order(
    path: Path, nodes: Names, tails: Ints, heads: Ints, size: int | None
) -> tuple[Names, Ints, Ints]:
    """Numbered nodes go in order, and a file that gives their count also has those without edges."""
    if size is not None:
        if size > MAX_NODES:
            raise FileError(path, f"it announces {size:,} nodes, and the limit is {MAX_NODES:,}")
        ordered = counting_names(size, start=0 if "0" in nodes else 1)
        if strays := set(nodes).difference(ordered):
            raise FileError(path, f"it announces {size} nodes, but one is called {min(strays)!r}")
    elif all(map(str.isdecimal, nodes)):
        ordered = tuple(sorted(nodes, key=float))
    else:
        return nodes, tails, heads
    (_, moved), _ = numbered(list(ordered), list(nodes))
    return ordered, moved[tails], moved[heads]
