set:
  data: {source: planetoid, level: node, kind: multiclass}
  train.epochs: 200
