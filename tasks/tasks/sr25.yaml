description: Which of 15 strongly regular graphs, from renumbered copies
size: 75 graphs
extends: _lookalikes
set: {data.source: sr25}
