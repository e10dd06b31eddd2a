description: Fresh graphs by the definition of PATTERN, in any number and size
size: 1,200 graphs
extends: pattern
set: {data: {source: block-pattern, name: null, graphs: 1200, nodes: 117}}
