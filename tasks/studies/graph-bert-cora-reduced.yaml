description: Graph-BERT on Cora by subgraph size, residual and pre-training, for 3 seeds
extends: graph-bert-cora
seeds: 3
