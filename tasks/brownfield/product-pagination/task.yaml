name: Paginate the product list
description: |
  `GET /api/products/` sends the whole catalog, and the app has started to choke on it. Please
  add pages.

  - `page` starts at 1, which is the default. `page_size` defaults to 20; anything above 100 is
    treated as 100.
  - Beside `products`, the body gains `page`, `page_size` (the size in effect), `total` (all
    matching products) and `pages` (0 when nothing matches).
  - Products stay sorted by name. Those that share a name are sorted by SKU, so that none is
    repeated or skipped between pages.
  - Any page past the end is a 200 with an empty list.
  - A `page` or `page_size` that is not a whole number of at least 1 is a 400 in our usual error
    shape, with `field` naming the parameter.
  - The `q` search applies before paging.
files:
  - catalog/views.py
  - catalog/utils.py
  - core/http.py
tags: [pagination, catalog]
difficulty: easy
