set:
  data: {source: ogb-graph, level: graph, kind: binary}
  train: {epochs: 100, warmup_epochs: 5}
