description: Topic of each of 2,708 papers in a citation graph (public split)
size: 2,708 nodes
extends: _planetoid
set: {data.name: Cora}
recipes:
  graph-bert:
    paper: true
    set: {model.graph_bert.neighbours: 7, train: {lr: 0.01, epochs: 150}}
  sgformer:
    paper: true
    set:
      model: {layers: 4, width: 64, dropout: 0.5, norm: none}
      model.sgformer: {local_weight: 0.8, global_dropout: 0.2, global_weight_decay: 1e-3}
      train: {lr: 0.01, epochs: 500}
  gcn-tuned:
    paper: true
    set:
      model: {layers: 3, width: 512, dropout: 0.7}
      train: {lr: 1e-3, epochs: 500, weight_decay: 5e-4}
