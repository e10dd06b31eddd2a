description: Lipophilicity of 4,200 molecules
size: 4,200 graphs
extends: _ogbg-mol
set: {data.name: ogbg-mollipo, data.kind: regression}
