description: Whether each of 2,039 molecules crosses the blood-brain barrier
size: 2,039 graphs
extends: _ogbg-mol
set: {data.name: ogbg-molbbbp}
