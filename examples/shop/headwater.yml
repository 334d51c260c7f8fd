name: shop

vars:
  large_order: 40

defaults:
  models/staging: {materialize: view, tags: [staging]}
