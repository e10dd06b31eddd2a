description: Object class of each superpixel, 81 classes
size: 123,286 graphs
extends: _superpixels
set: {data.name: coco-sp}
