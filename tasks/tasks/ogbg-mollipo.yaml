description: Lipophilicity of 4,200 molecules
extends: _ogbg-mol
set: {data.name: ogbg-mollipo, data.kind: regression}
