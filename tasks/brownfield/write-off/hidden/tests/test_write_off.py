import pytest

pytestmark = pytest.mark.usefixtures("products")


def write_off(client, quantity, sku="SPADE"):
    return client.post(f"/api/staff/products/{sku}/write-off/", {"quantity": quantity})


def test_stock_falls(staff, stock_of):
    assert write_off(staff, 2).json()["stock"] == stock_of("SPADE") == 8


def test_staff_only(buyer):
    assert write_off(buyer, 1).status_code == 403


def test_bad_requests(staff, stock_of):
    assert [write_off(staff, n).status_code for n in (0, -1, "two")] == [400] * 3
    assert write_off(staff, 1, "NOPE").status_code == 404
    assert stock_of("SPADE") == 10


def test_too_much_is_refused_as_in_a_sale(staff, checkout):
    refused, sale = write_off(staff, 11), checkout(staff, {"SPADE": 11})
    assert (refused.status_code, refused.json()) == (409, sale.json())


def test_the_warehouse_is_warned_once(staff, mailoutbox):
    write_off(staff, 7)
    write_off(staff, 1)
    assert [mail.body for mail in mailoutbox] == ["3 left of Spade"]
