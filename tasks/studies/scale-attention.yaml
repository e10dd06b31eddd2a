description: The cost of each attention in GPS against graph size
model: gps
sweep: {sizes: [256, 1024, 4096, 16384, 65536, 262144, 1048576], memory_limit: 8G, time_limit: 120}
variants:
  dense: {model.attention: dense}
  dense-matrix: {model.attention: dense-matrix}
  performer: {model.attention: performer}
  bigbird: {model.attention: bigbird}
  expander: {model.attention: expander}
  none: {model.attention: none}
