description: Graph-BERT on Cora by subgraph size, residual and pre-training, at the paper's recipe
tasks: cora
model: graph-bert
seeds: 10
margin: 0.01
variants:
  1-neighbour: {model.graph_bert.neighbours: 1}
  30-neighbours: {model.graph_bert.neighbours: 30}
  raw-residual: {model.graph_bert.residual: raw}
  no-residual: {model.graph_bert.residual: none}
  pre-trained: {model.graph_bert.pretrain: both}
