description: Water solubility of 1,128 molecules
size: 1,128 graphs
extends: _ogbg-mol
set: {data.name: ogbg-molesol, data.kind: regression, model.pool: sum}
