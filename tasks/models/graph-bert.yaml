description: "Graph-BERT: a transformer over each node's most intimate nodes, without their links"
set:
  model: {architecture: graph-bert, layers: 2, width: 32, heads: 2, head: linear}
node:
  model: {dropout: 0.5, attention_dropout: 0.3}
search: &sizes
  model.layers: {low: 1, high: 4}
  model.width: [32, 64, 128]
  model.graph_bert.neighbours: [3, 5, 7, 15, 30]
node_search: *sizes
