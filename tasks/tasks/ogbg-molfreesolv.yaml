description: Hydration free energy of 642 molecules
size: 642 graphs
extends: _ogbg-mol
set: {data.name: ogbg-molfreesolv, data.kind: regression}
