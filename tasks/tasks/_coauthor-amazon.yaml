set:
  data: {source: coauthor-amazon, level: node, kind: multiclass}
  train.epochs: 200
