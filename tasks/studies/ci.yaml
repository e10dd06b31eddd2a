description: A few seconds of training on molecules that ship with RDKit, for `graphgauge compare`
tasks: [nci-computed]
seeds: 5
set: {data.limit: 256, model.layers: 2, train.epochs: 6, train.lr: 3e-3}
vary:
  model: [gps, exphormer]
