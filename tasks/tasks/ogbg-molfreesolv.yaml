description: Hydration free energy of 642 molecules
extends: _ogbg-mol
set: {data.name: ogbg-molfreesolv, data.kind: regression}
