description: Dense, Performer, expander and no attention in GPS, at each task's recipe
tasks: [zinc, ogbg-molbace, peptides-func, minesweeper]
model: gps
seeds: 4
margin: {zinc: 0.01, ogbg-molbace: 0.02, peptides-func: 0.02, minesweeper: 0.01}
base: dense
variants:
  dense: {model.attention: dense}
  performer: {model.attention: performer}
  expander: {model.attention: expander}
  none: {model.attention: none}
