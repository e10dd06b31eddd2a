description: Dense, Performer, expander and no attention in GPS, at the recipe's width and at 400,000 parameters
tasks: [zinc, ogbg-molhiv, peptides-func, minesweeper]
model: gps
seeds: 4
base: dense
variants:
  dense: {model.attention: dense}
  performer: {model.attention: performer}
  expander: {model.attention: expander}
  none: {model.attention: none}
  dense-400k: {model.attention: dense, model.budget: 400000}
  performer-400k: {model.attention: performer, model.budget: 400000}
  expander-400k: {model.attention: expander, model.budget: 400000}
  none-400k: {model.attention: none, model.budget: 400000}
