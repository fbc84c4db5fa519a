count: 100
