description: The cost of each architecture against graph size
sweep: {sizes: [256, 1024, 4096, 16384, 65536, 262144, 1048576], memory_limit: 8G, time_limit: 120}
vary:
  model: [gps, exphormer, graphormer, grit, graph-bert, sgformer, gatedgcn, gcn]
