name: Archive products instead of deleting them
description: |
  Staff cannot delete a product that has ever been ordered, and deleting any other loses its
  reviews for good. Make `DELETE /api/products/<sku>/` archive the product instead, ordered or
  not, still with a 204.

  An archived product is off sale:

  - It leaves the product list, search, the category counts and the public feed.
  - Reading, editing, deleting, reviewing or ordering it is a 404, for staff too.
  - Reordering an order that holds it is a 409 in our usual error shape, with its `sku`. That
    creates no order and takes no stock.

  The books still know it. Past orders and reports show it as before, its stock is still kept up
  to date, and it keeps its SKU: the supplier import goes on updating it, without putting it back
  on sale.

  Two new endpoints, for staff only:

  - `GET /api/archived-products/` answers `{"products": [...]}`, most recently archived first.
    Each is the usual product JSON plus `archived_at`, the site clock's time in ISO 8601.
  - `POST /api/products/<sku>/restore/` puts it back on sale, reviews and all, and answers 200
    with the product's JSON. The SKU may be in any letter case. A product that is on sale is a
    409, and an unknown one a 404.

  Model changes need no migration.
files:
  - catalog/models.py
  - catalog/views.py
  - catalog/urls.py
  - catalog/utils.py
  - orders/views.py
  - core/clock.py
tags: [soft-delete, catalog, orders]
difficulty: hard
