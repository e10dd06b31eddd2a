description: Topic of each of 3,327 papers in a citation graph (public split)
size: 3,327 nodes
extends: _planetoid
set: {data.name: CiteSeer}
recipes:
  graph-bert:
    paper: true
    set: {model.graph_bert.neighbours: 5, train: {lr: 1e-3, epochs: 2000}}
