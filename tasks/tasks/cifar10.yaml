description: Object in each image, as a graph of superpixels
size: 60,000 graphs
set:
  data: {source: gnn-benchmark, name: CIFAR10, level: graph, kind: multiclass}
  train: {epochs: 100, batch_size: 16}
