description: Category of each product in a co-purchase graph (10 random splits)
size: 7,650 nodes
extends: _coauthor-amazon
set: {data.name: Photo}
