description: Topic of each of 19,717 papers on diabetes in a citation graph (public split)
size: 19,717 nodes
extends: _planetoid
set: {data.name: PubMed}
recipes:
  graph-bert:
    paper: true
    set: {model.graph_bert.neighbours: 30, train: {lr: 1e-3, epochs: 1000}}
