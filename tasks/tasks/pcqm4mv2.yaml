description: HOMO-LUMO gap of molecules, tested on the official validation split
size: 3,452,151 graphs
set:
  data: {source: pcqm4mv2, level: graph, kind: regression}
  train: {loss: l1, metric: mae, epochs: 100, batch_size: 256, lr: 5e-4, weight_decay: 0}
