description: Two carbon skeletons that message passing cannot tell apart
size: 100 graphs
extends: _lookalikes
set: {data.source: ring-pair}
