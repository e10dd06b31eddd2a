description: The cost of each attention in GPS against graph size
model: gps
sweep:
  # Closer together where dense attention ends, so that its exponent comes from its quadratic range.
  sizes: [256, 1024, 4096, 8192, 16384, 32768, 65536, 131072, 262144, 1048576]
  memory_limit: 8G
  time_limit: 120
variants:
  dense: {model.attention: dense}
  dense-matrix: {model.attention: dense-matrix}
  performer: {model.attention: performer}
  bigbird: {model.attention: bigbird}
  expander: {model.attention: expander}
  none: {model.attention: none}
