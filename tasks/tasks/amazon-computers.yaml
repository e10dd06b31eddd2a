description: Category of each product in a co-purchase graph (10 random splits)
size: 13,752 nodes
extends: _coauthor-amazon
set: {data.name: Computers}
