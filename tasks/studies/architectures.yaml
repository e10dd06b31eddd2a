description: Graph transformers against message passing, each with its own recipe, at 500,000 parameters
tasks: [zinc, ogbg-molhiv, peptides-func]
seeds: 4
set: {model.budget: 500000}
vary:
  model:
    [gps, exphormer, graphormer, grit, graph-bert, sgformer,
     gcn-plus, gin-plus, gatedgcn-plus, gcn, gine, gat, gatedgcn, pna, mlp]
