"""Each value of `data.source`, and its reader. A reader is imported only when it is used."""

SOURCES = {
    name: f"graphgauge.data.{place}"
    for name, place in {
        "zinc": "sources.zinc:Zinc",
        "ogb-graph": "sources.ogb:OgbGraph",
        "ogb-arxiv": "sources.ogb:Arxiv",
        "pcqm4mv2": "sources.ogb:Pcqm4mV2",
        "peptides": "sources.long_range:Peptides",
        "superpixels": "sources.long_range:Superpixels",
        "pcqm-contact": "sources.long_range:PcqmContact",
        "gnn-benchmark": "sources.gnn_benchmark:GnnBenchmark",
        "csl-files": "sources.gnn_benchmark:CslFiles",
        "malnet": "sources.malnet:MalNetTiny",
        "planetoid": "sources.node_sets:Planetoid",
        "coauthor-amazon": "sources.node_sets:CoauthorAmazon",
        "heterophilous": "sources.node_sets:Heterophilous",
        "tu": "sources.tu:Tu",
        "moleculenet": "sources.moleculenet:MoleculeNet",
        "sr25": "sources.hard_pairs:Sr25",
        "brec": "sources.hard_pairs:Brec",
        "rdkit-chembl": "sources.rdkit_samples:ChemblActivity",
        "rdkit-nci": "sources.rdkit_samples:NciComputed",
        "sparse-graph": "generators.large:SparseGraph",
        "block-model": "generators.large:BlockModel",
        "block-pattern": "generators.communities:Pattern",
        "block-cluster": "generators.communities:Cluster",
        "neighbors-match": "generators.trees:NeighborsMatch",
        "distant-label": "generators.trees:DistantLabel",
        "csl": "generators.lookalikes:Csl",
        "ring-pair": "generators.lookalikes:RingPair",
        "smiles-table": "own.smiles:SmilesTable",
        "node-edge-tables": "own.node_tables:NodeEdgeTables",
        "tu-files": "own.tu:TuFiles",
        "arrays": "own.arrays:ArrayFile",
        "pyg-file": "own.objects:PygFile",
    }.items()
}
