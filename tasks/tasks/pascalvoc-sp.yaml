description: Object class of each superpixel, 21 classes
size: 11,355 graphs
extends: _superpixels
set: {data.name: pascalvoc-sp}
