description: A computed, ZINC-like target (penalised logP) on the NCI molecules that ship with RDKit
size: 4,991 graphs
set:
  data: {source: rdkit-nci, level: graph, kind: regression}
  model.pool: sum
  train: {loss: l1, metric: mae, epochs: 100, warmup_epochs: 5}
