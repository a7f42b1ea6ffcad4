name: Let the support team see orders without being staff
description: |
  We make support agents staff just so that they can look up orders, which lets them do far too
  much. From now on they will be ordinary users in the Django auth group named `support`. (The
  group may not exist yet on some sites.)

  A member of that group:

  - sees everyone's orders in `GET /api/orders/` and `GET /api/orders/<id>/`;
  - may cancel someone else's order while its status is `new`. In any other status that is a
    403, and nothing changes;
  - can do nothing else to someone else's order. Every other action on it answers 404, as today;
  - keeps all of a customer's rights over their own orders, and gets no staff pages.

  Staff and customers keep exactly the rights they have, also when a staff member is in the group.
  Joining or leaving the group takes effect on the next request.
files:
  - orders/views.py
  - orders/utils.py
  - orders/models.py
  - core/http.py
tags: [permissions, orders]
difficulty: medium
