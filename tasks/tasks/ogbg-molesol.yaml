description: Water solubility of 1,128 molecules
extends: _ogbg-mol
set: {data.name: ogbg-molesol, data.kind: regression}
