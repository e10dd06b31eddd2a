description: Whether each of 41,127 molecules inhibits HIV replication
size: 41,127 graphs
extends: _ogbg-mol
set: {data.name: ogbg-molhiv}
recipes:
  gps:
    paper: true
    set:
      model: {local: gatedgcn, layers: 10, width: 64, heads: 4, dropout: 0.05, attention_dropout: 0.5}
      train.lr: 1e-4
  gatedgcn-plus:
    paper: true
    set:
      model: {layers: 3, width: 256, dropout: 0, mpnn.ffn: false, rwse.steps: 20, rwse.width: 16}
      train.lr: 1e-4
