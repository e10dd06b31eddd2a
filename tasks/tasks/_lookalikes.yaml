set:
  data: {level: graph, kind: multiclass}
  model: {width: 64, head: linear, rwse.steps: 20, lappe: {vectors: 20, width: 32}}
  train: {metric: accuracy, epochs: 100, batch_size: 16}
