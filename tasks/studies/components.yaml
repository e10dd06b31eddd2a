description: What global attention, message passing and each local layer give GPS
tasks: [zinc, ogbg-molhiv, peptides-func, minesweeper]
model: gps
seeds: 4
# Each task's recipe has its own local layer, so one is fixed here for all.
base: gine
variants:
  gine: {model.local: gine}
  no-attention: {model.local: gine, model.attention: none}
  no-mpnn: {model.local: none}
  gatedgcn: {model.local: gatedgcn}
  pna: {model.local: pna}
  gcn: {model.local: gcn}
  gat: {model.local: gat}
  sage: {model.local: sage}
