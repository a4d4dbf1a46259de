description: A one-minute surge sets off retries that keep the region overloaded after it has passed.
feed: true
retries: 3
demand: { first: 0.65, others: 0.4 }
events:
  - { at: 5m, demand: { first: 1.3 } }
  - { at: 6m, demand: { first: 0.65 } }
