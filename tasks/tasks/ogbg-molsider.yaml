description: Side effects of marketed drugs, 27 labels
extends: _ogbg-mol
set: {data.name: ogbg-molsider}
