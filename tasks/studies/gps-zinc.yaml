description: GraphGPS's ablations on ZINC, at the paper's recipe
tasks: zinc
model: gps
seeds: 4
margin: 0.01  # a seventh of the published MAE, and under a quarter of what RWSE is said to give
variants:
  no-mpnn: {model.local: none}
  no-attention: {model.attention: none}
  lappe: {model.encodings: lappe}
  no-encoding: {model.encodings: none}
  gatedgcn: {model.local: gatedgcn}
  pna: {model.local: pna}
