description: An overloaded region stops reporting for a while, and later so does one that relieves it.
demand: { first: 0.5, others: 0.3 }
events:
  - { at: 5m, demand: { first: 1.05 }, over: 2m }
  - { at: 15m, silence: first, for: 12m }
  - { at: 40m, silence: last, for: 15m }
