description: Fresh graphs by the definition of CLUSTER, in any number and size
size: 1,200 graphs
extends: cluster
set: {data: {source: block-cluster, name: null, graphs: 1200, nodes: 117}}
