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
from drmax.files.text import FileError, located, read_text_with_notes
from drmax.objectives.graphs import Edges, Graph, from_edges

MAX_NODES = 10_000_000

_TAILS = ("source", "from", "src", "tail", "node1", "node 1", "id 1", "fromnodeid")
_HEADS = ("target", "to", "dst", "destination", "head", "node2", "node 2", "id 2", "tonodeid")
_WEIGHTS = ("weight", "probability", "value")
_PREAMBLE = re.compile(r"(?:[ \t]*(?:[#%].*)?\n)*")
_NOT_NUMERIC = re.compile(r"[^0-9.eE+\- \t\n]")
_COMMENT = re.compile(r"^[ \t]*[#%].*|[ \t]#[ \t].*", re.MULTILINE)
_TABLE_COMMENT = re.compile(r"^[ \t]*[#%](?:[ \t].*)?$", re.MULTILINE)  # there, #tag and Store # 5 are names
_NETWORKX_DATA = re.compile(r"\{(?:[^{}\n]*?'weight': ([^,}\n]+))?[^{}\n]*\}$", re.MULTILINE)
_NO_WEIGHT = re.compile(r"\b(id|year|date|time|timestamp)\b")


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
    text, notes = read_text_with_notes(path) if is_text(path) else (None, ())
    if text is not None and text[:100].lstrip().lower().startswith("%%matrixmarket"):
        edges, says_directed = _market_edges(path, text, weighted, directed)
    else:
        preamble = _preamble(text or "")
        if re.match(r"%\s*bip\b", preamble):
            raise FileError(path, "the two sides of this bipartite graph share ids; read it as a long table")
        says_directed = bool(re.match(r"%\s*asym\b|#\s*Directed graph", preamble))
        grid = read_grid(path) if text is None else _split_edges(path, text, preamble.count("\n"))
        edges, remarks = _edges(path, grid, header, weighted, decimal)
        notes += tuple(remarks)

    if says_directed:
        reading = "but it is read as undirected" if directed is False else "and it is read so"
        notes += (f"{path.name}: the file has a directed graph, {reading}.",)
    # Seen without direction, the two arcs between a pair of nodes are one edge with both weights.
    folded = says_directed and directed is False and edges.weights is not None
    with located(path):
        graph = from_edges(
            edges, says_directed if directed is None else directed, repeated or ("sum" if folded else "once")
        )
    return graph._replace(
        notes=(*notes, *(f"{path.name}: {note[0].lower()}{note[1:]}" for note in graph.notes))
    )


def counting_names(size: int, start: int = 1) -> Names:
    return tuple(map(str, range(start, start + size)))


def _preamble(text: str) -> str:
    """The comments and empty lines that come before the data."""
    return found[0] if (found := _PREAMBLE.match(text)) else ""


def _market_edges(path: Path, text: str, weighted: bool, directed: bool | None) -> tuple[Edges, bool]:
    """The edges, and whether the matrix is asymmetric."""
    matrix = parse_matrix_market(path, text)
    size = matrix.shape[0]
    if matrix.shape[1] != size:
        raise FileError(path, f"a graph needs a square matrix, but this one has shape {matrix.shape}")
    asymmetric = bool((matrix.tocsr() - matrix.T.tocsr()).count_nonzero())
    listed = matrix if asymmetric or directed else sparse.triu(matrix, format="coo")
    tails, heads = np.array(listed.coords, dtype=np.int64)
    has_weights = weighted and "pattern" not in text[:100].lstrip().partition("\n")[0].lower()
    return Edges(list(counting_names(size)), tails, heads, listed.data if has_weights else None), asymmetric


def parse_matrix_market(path: Path, text: str) -> "sparse.coo_array[np.float64, tuple[int, int]]":
    """The matrix of a Matrix Market file, with both triangles if it is symmetric."""
    from scipy.io import mminfo, mmread

    # SciPy stops at the first character that it does not expect, so that 0,5 or an integer 0.5 would be 0.
    text = text.strip().replace("integer", "real", 1) + "\n"
    if stray := _NOT_NUMERIC.search(text, len(_preamble(text))):
        raise FileError(
            path, f"{stray[0]!r} has no place in a number here", text.count("\n", 0, stray.start()) + 1
        )
    content = text.encode()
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
    if "}" in body:
        body = _NETWORKX_DATA.sub(r"\1", body)
    if "#" in body or "%" in body:
        is_table = re.match(r"(?!\s*\d+\s)[^#\n]*[,;|]", body)
        body = (_TABLE_COMMENT if is_table else _COMMENT).sub("", body)
    lines = list(filter(str.strip, body.split("\n", SAMPLE_ROWS)[:SAMPLE_ROWS]))
    if not lines:
        raise FileError(path, "there are no edges")
    by_blanks = all(re.match(r"\s*\d+\s+\d+(\s|$)", line) for line in lines[1:] or lines)
    separator, sample = sniff(body, separators=" " if by_blanks else SEPARATORS + " ")
    if separator == " ":
        body = body.replace("\t", " ")
        sample = [list(filter(None, row)) for row in sniff(body, separators=" ")[1]]
    tops = [index for index, row in enumerate(sample) if sum(map(bool, row)) > 1]
    if not tops:
        raise FileError(path, "an edge needs two nodes, separated by a blank, a tab or a comma", skip + 1)
    top = next((index for index in tops if _names_both_ends(sample[index])), tops[0])
    width = max(map(len, sample[top:]))
    columns = split_columns(path, "\n" * skip + body, separator, skip + top + 1, width)
    return Grid(sample[top] + [""] * (width - len(sample[top])), columns, skip + top + 2, separator in " ,")


def _edges(
    path: Path, grid: Grid, header: bool | None, weighted: bool, decimal: Mark | None
) -> tuple[Edges, list[str]]:
    first = [cell.strip() for cell in grid.header]
    if len(first) < 2:
        raise FileError(path, "a table of edges needs two columns of nodes")
    if _is_adjacency_matrix(first, grid.columns[0]):
        cause = "this looks like an adjacency matrix; list one edge a row, or save it as Matrix Market"
        raise FileError(path, cause)
    if header is None:
        header = _starts_with_header(path, first, grid)
    size = None
    if not header or _is_counts(first):
        size = int(first[0]) if header else None
        titles = ["source", "target", "weight", *[""] * len(first)][: len(first)]
        above = [[] if header else [cell] for cell in first]
        columns = [start + cells for start, cells in zip(above, grid.columns, strict=True)]
        grid = Grid(titles, columns, grid.first_row - (not header), grid.has_points)
    table = Table(path, grid, decimal, tidy_end=header and size is None)
    if size is not None and len(table) != int(first[1]):
        raise FileError(path, f"the first row announces {first[1]} edges, but {len(table)} follow")

    tail, head, weight = _edge_columns(table)
    (tails, heads), nodes = table.coded_together(tail, head)
    nodes, tails, heads = _in_order(path, nodes, tails, heads, size)
    weights: Floats | None = None
    if weighted and weight is not None and any(table.texts(weight)):
        weights = table.numbers(weight, percentages=True)
        if not header or heading(table.titles[weight]) not in _WEIGHTS:
            table.note(f"column {weight + 1} is read as the edges' weights")
    return Edges(list(nodes), tails, heads, weights), table.notes


def _is_adjacency_matrix(across: list[str], down: list[str]) -> bool:
    """Whether the same names run across and down, or numbers fill a square too wide for an edge list."""
    is_labelled = len(across) > 2 and across[1:] == down and not across[0].isdecimal()
    return is_labelled or (len(across) == len(down) + 1 > 5 and all(map(is_numeral, across)))


def _names_both_ends(row: list[str]) -> bool:
    headings = set(map(heading, row))
    return not headings.isdisjoint(_TAILS) and not headings.isdisjoint(_HEADS)


def _is_counts(row: list[str]) -> bool:
    return all(cell.isdecimal() and len(cell) < 12 for cell in row[:2])


def _starts_with_header(path: Path, first: list[str], grid: Grid) -> bool:
    """Whether the first row holds titles, or the numbers of nodes and edges."""
    tails, heads, *others = grid.columns
    if _names_both_ends(first):
        return True
    if _is_counts(first):
        if others and not first[2] and any(others[0]):
            return True
        in_doubt = int(first[1]) == len(tails) and all(
            not node.isdecimal() or float(node) <= int(first[0]) for node in {*tails, *heads}
        )
    elif (
        any(map(is_numeral, first[2:]))
        or not tails
        or not {*first[:2]}.isdisjoint(map(str.strip, tails + heads))
    ):
        return False
    else:
        for title, cells in zip(first, grid.columns, strict=True):
            sample = list(filter(None, map(str.strip, cells[:SAMPLE_ROWS])))
            if title and not is_numeral(title) and sample and all(map(is_numeral, sample)):
                return True
        in_doubt = True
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
    titled = [k for k, title in enumerate(table.titles) if title and k != weight]
    if tail is None or head is None:
        if len(titled) < 2:
            raise table.header_error("a table of edges needs the columns source and target")
        tail, head = titled[:2]
    others = [k for k in titled if k not in (tail, head) and not _NO_WEIGHT.search(heading(table.titles[k]))]
    numeric = list(filter(table.is_numeric, others))
    if weight is None and numeric and numeric[0] > max(tail, head):
        weight = numeric[0]
    return tail, head, weight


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
