name: Cache the product page
description: |
  `GET /api/products/<sku>/` is most of our database load. Use Django's cache so that an anonymous
  repeat of that request makes no query at all, in whatever letter case the SKU is given.

  - Nobody may notice the cache. Each caller still gets their own prices and fields, and a change
    shows on the first request after it is committed.
  - That holds however the site saves, updates or deletes products through the ORM, singly or in
    bulk, even when the SKU changes. It also holds for saving any category on the product's path.
  - A product that is created after a 404 for its SKU is found at once.
  - Stock changes all day, so a change to one product must leave the others cached. Category
    changes are rare and may drop every product. Other parts of the site will share this cache, so
    never clear it as a whole.
files:
  - catalog/models.py
  - catalog/views.py
  - catalog/utils.py
  - catalog/receivers.py
  - shop/settings.py
tags: [caching, catalog, signals]
difficulty: hard
