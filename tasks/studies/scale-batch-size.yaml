description: The cost of each architecture against batch size, on molecules
tasks: nci-computed
set: {model: {layers: 4, width: 64, encodings: none}}
sweep: {axis: train.batch_size, sizes: [8, 32, 128, 512, 2048], memory_limit: 8G}
vary:
  model: [gps, exphormer, graphormer, grit, gatedgcn, gcn]
