set:
  data: {source: tu, level: graph, kind: binary, standardize_features: true}
  train: {metric: accuracy, epochs: 100}
