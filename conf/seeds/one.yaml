count: 1
