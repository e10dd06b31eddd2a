description: Whether each of 1,513 molecules inhibits beta-secretase 1
size: 1,513 graphs
extends: _ogbg-mol
set: {data.name: ogbg-molbace}
