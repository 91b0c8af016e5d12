import networkx as nx
import pytest

from drmax.errors import InputError
from drmax.files.graphs import read_graph

TRIANGLE = {("1", "2"): 0.5, ("2", "10"): 1.5, ("1", "10"): 2}


@pytest.fixture
def read(tmp_path):
    def run(content, **options):
        (tmp_path / "graph.txt").write_text(content, newline="")
        return read_graph(tmp_path / "graph.txt", **options)

    return run


def arcs(graph):
    return {(graph.names[i], graph.names[j]): weight for (i, j), weight in graph.adjacency.todok().items()}


def both_ways(edges):
    return edges | {(head, tail): weight for (tail, head), weight in edges.items()}


@pytest.mark.parametrize(
    "content",
    [
        "1 2 0.5\n2 10 1.5\n10 1 2",
        "# Nodes: 3\r\n# From\tTo\r\n1\t2\t.5\r\n2\t10\t1.5\r\n\r\n10\t1\t2\r\n2\t1\t.5\r\n1\t1\t9\r\n# end\r\n",
        "% sym posweighted\n% 3 3 3\n1 2\t0.5 1199145600\n2 10\t1.5 1199145601\n10 1\t2 1199145602\n",
        "  1   2  0,5 \n  2  10  1,5  # new\n 10   1  2 \n",
        "10 3 \n1 2 0.5\n2 10 1.5\n10 1 2\n",
        "1 2 {'weight': 0.5}\n2 10 {'kind': 'a', 'weight': 1.5}\n10 1 {'weight': 2, 'kind': 'b'}\n",
        "source,target,year,calls\n1,2,2020,0.5\n2,10,2021,1.5\n10,1,2022,2\n",
        "1,2,0.5\n2,10,1.5\n10,1,2\n",
        "Our network\n\nWeight;To;From\n0,5;2;1\n1,5;10;2\n2;1;10\n",
        "user,friend,calls\n1,2,0.5\n2,10,1.5\n10,1,2\nTotal,,4\n",
        ",u,v,w\n0,1,2,0.5\n1,2,10,1.5\n2,10,1,2\n",
        "%%MatrixMarket matrix coordinate integer symmetric\n10 10 3\n2 1 0.5\n10 2 1.5\n10 1 2\n",
    ],
)
def test_each_format_gives_the_same_graph(read, content):
    graph = read(content)
    assert arcs(graph) == both_ways(TRIANGLE)
    assert list(graph.names) == sorted(graph.names, key=int)


def test_names_stay_text(read):
    assert read("hub 1\n1 2").names == ("hub", "1", "2")
    assert read("007 7\n7 NA\nNA 007").names == ("007", "7", "NA")
    assert read("New York\tBoston\nBoston\tLos Angeles").names == ("New York", "Boston", "Los Angeles")
    assert read("from,to\n#ai,Store # 5\n# a, b, c\n#ml,#ai").names == ("#ai", "#ml", "Store # 5")
    assert read("a b 2\nc d 1").names == ("a", "c", "b", "d")
    assert read("a b {}\nb c {}").names == ("a", "b", "c")
    assert "'Tv' and 'tv' count as different" in read("from,to\nTv,web\nweb,tv").notes[0]


def test_direction(read):
    konect = "% asym posweighted\n1 2 3\n2 1 4\n2 3 1"
    assert arcs(read(konect)) == {("1", "2"): 3, ("2", "1"): 4, ("2", "3"): 1}
    assert arcs(read(konect, directed=False)) == both_ways({("1", "2"): 7, ("2", "3"): 1})
    assert arcs(read("1 2 7\n2 3 7", directed=True, weighted=False)) == {("1", "2"): 1, ("2", "3"): 1}


def test_notes_count_loops_and_repeats(read):
    assert read("1 2\n2 1\n1 1\n1 2").notes == (
        "graph.txt: self-loops left out: 1.",
        "graph.txt: edges listed again: 2; each counts once.",
    )


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("# c\n1 2\n\n3\n", "row 4: target is empty"),
        ("1 2 1\n2 3 x\n3 4 1", "row 2: weight is 'x'"),
        ("1 2 1\n2 1 5", "weights 1 and 5"),
        ("3 5\n1 2 1\n2 3 1", "announces 5 edges, but 2 follow"),
        ("3 2\n1 2 1\n2 9 1", "one is called '9'"),
        ("99999999999 1\n1 2 1", "limit"),
        ("3 2\n1 2\n2 3", "could be an edge or a header"),
        ("person,friend\nann,bob\nbob,cy", "could be an edge or a header"),
        ("name,a,b\na,0,1\nb,1,0", "adjacency matrix"),
        ("0 1 1 1 1 1\n" + "1 0 1 1 1 1\n" * 5, "adjacency matrix"),
        ("% bip unweighted\n1 1", "bipartite"),
        ("%%MatrixMarket matrix coordinate real general\n2 2 2\n1 2 1\n", "cannot be used"),
        ("%%MatrixMarket matrix array real general\n900000 900000\n1\n", "limits"),
        ("%%MatrixMarket matrix coordinate real general\n2 2 1\n1 2 0,5\n", "row 3: ',' has no place"),
        ("a b\nb c 2\nc a 3", "row 1: weight is empty"),
        ("# nothing\n", "no edges"),
    ],
)
def test_doubt_is_explained(read, content, message):
    with pytest.raises(InputError, match=f"graph.txt.*{message}"):
        read(content)


def test_the_user_settles_the_first_row(read):
    assert len(arcs(read("3 2\n1 2\n1 3", header=True))) == 4
    assert len(arcs(read("3 2\n1 2\n1 3", header=False))) == 6


@pytest.mark.parametrize(
    ("name", "comments", "family"),
    [
        ("ca-GrQc.txt", "#", nx.DiGraph),
        ("facebook_combined.txt", "#", nx.Graph),
        ("out.advogato", "%", nx.DiGraph),
    ],
)
def test_public_graphs_agree_with_networkx(data, name, comments, family):
    path = data / "graphs" / name
    expected = nx.read_edgelist(path, comments, create_using=family, data=[("weight", float)]).to_directed()
    graph = read_graph(path)
    assert set(graph.names) == set(expected)
    assert arcs(graph) == {
        (i, j): weight for i, j, weight in expected.edges(data="weight", default=1) if i != j
    }


@pytest.mark.parametrize(
    ("name", "nodes", "edges"),
    [("graphs/karate.mtx", 34, 78), ("graphs/ca-GrQc.txt", 5242, 14484), ("cut/G55.txt", 5000, 12498)],
)
def test_published_sizes(data, name, nodes, edges):
    graph = read_graph(data / name, directed=False)
    assert (len(graph.names), graph.adjacency.nnz) == (nodes, 2 * edges)
