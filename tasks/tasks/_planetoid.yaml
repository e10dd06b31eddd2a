set:
  data: {source: planetoid, level: node, kind: multiclass}
  train.epochs: 200
recipes:
  # GPS adds a node's own state twice in each layer, and with 20 labels a class it memorises that and ignores the
  # neighbours. Heavy noise on the inputs, and none on the branches, makes it listen to them.
  gps: &noisy-inputs
    set: {model: {width: 128, norm: layer, dropout: 0, input_dropout: 0.97}}
  exphormer: *noisy-inputs
