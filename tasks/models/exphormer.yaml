description: "Exphormer: GPS whose attention runs over input edges, an expander and virtual nodes"
set:
  model: {architecture: gps, local: gatedgcn, attention: expander, encodings: rwse, dropout: 0.1}
node:
  model: {local: gcn, encodings: none, dropout: 0.5, expander.virtual_nodes: 0}
search: &degree
  model.expander.degree: [4, 6, 10]
node_search: *degree
