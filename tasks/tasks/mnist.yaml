description: Digit in each image, as a graph of superpixels
size: 70,000 graphs
set:
  data: {source: gnn-benchmark, name: MNIST, level: graph, kind: multiclass}
  train: {epochs: 100, batch_size: 16}
