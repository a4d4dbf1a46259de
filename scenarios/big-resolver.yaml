description: One resolver, with one answer at a time, carries a third of all traffic to an overloaded region.
demand: { first: 0.6, others: 0.3 }
big_resolver: { region: first, part: 0.333 }
events:
  - { at: 5m, demand: { first: 1.1 }, over: 2m }
