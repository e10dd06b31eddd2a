description: The 400 hard pairs of BREC, a yes/no target each, from renumbered copies
size: 4,000 graphs
extends: _lookalikes
set: {data.source: brec, data.kind: binary}
