description: Measured activity of 1,017 ChEMBL compounds that ship with RDKit
size: 1,017 graphs
set:
  data: {source: rdkit-chembl, level: graph, kind: regression}
  train: {loss: l1, metric: mae, epochs: 100, warmup_epochs: 5}
