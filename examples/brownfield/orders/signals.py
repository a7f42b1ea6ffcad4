from django.dispatch import Signal

order_placed = Signal()  # order
status_changed = Signal()  # order, old
