description: One region's demand triples in half a minute, and fades a quarter of an hour later.
feed: true
demand: { first: 0.5, others: 0.3 }
events:
  - { at: 5m, demand: { first: 1.5 }, over: 30s }
  - { at: 20m, demand: { first: 0.5 }, over: 10m }
