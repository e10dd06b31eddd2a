description: Toxicity assays, 12 labels with gaps, from MoleculeNet's own table
size: 7,823 graphs
set:
  data: {source: moleculenet, name: tox21, level: graph, kind: binary}
  train.epochs: 100
