description: Graphormer slim on ZINC without each of its three encodings, at the paper's recipe
tasks: zinc
model: graphormer
seeds: 4
margin: 0.01
variants:
  no-centrality: {model.graphormer.centrality: false}
  no-spatial: {model.graphormer.spatial: false}
  no-edge-paths: {model.graphormer.edge_paths: false}
