description: Water solubility, from MoleculeNet's own table
size: 1,128 graphs
set:
  data: {source: moleculenet, name: esol, level: graph, kind: regression}
  train.epochs: 100
