description: Constrained solubility of drug-like molecules (all of ZINC)
size: 249,456 graphs
extends: zinc
set: {data.name: full}
