name: Upload product photos
description: |
  Each product should be able to have one photo, at `/api/products/<sku>/image/`.

  - `POST`, for staff only, takes a multipart upload in the field `file` and answers 200 with the
    product's JSON. No file is a 400, more than 1 MiB (1,048,576 bytes) is a 413, and anything but
    a PNG or JPEG is a 415, all in our usual error shape. Judge the type by the file's signature
    alone, not by the name or type that the client claims. Pillow is not installed.
  - `GET`, for anyone, sends the bytes as `image/png` or `image/jpeg`.
  - An unknown product is a 404, and so is a `GET` for a product with no photo.
  - A product's JSON gains `image_url` wherever it appears: that path, with the product's own SKU,
    or null.

  Store the photos through Django's default storage, under names of our own that owe nothing to
  the client's file name. Leave no stray files: replacing a photo or deleting its product removes
  the old file. A refused request leaves the current photo as it is. Model changes need no
  migration.
files:
  - catalog/models.py
  - catalog/views.py
  - catalog/urls.py
  - catalog/utils.py
  - catalog/receivers.py
  - core/http.py
  - shop/settings.py
tags: [uploads, catalog]
difficulty: medium
