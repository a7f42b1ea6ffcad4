import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.test.client import MULTIPART_CONTENT

PNG = b"\x89PNG\r\n\x1a\n\x00\x00\x00\rIHDR first"
JPEG = b"\xff\xd8\xff\xe0\x00\x10JFIF\x00 second"
URL = "/api/products/SPADE/image/"


@pytest.fixture(autouse=True)
def stored(settings, tmp_path, products):
    settings.MEDIA_ROOT = tmp_path
    return lambda: [path for path in tmp_path.rglob("*") if path.is_file()]


def upload(client, content, url=URL, field="file"):
    file = SimpleUploadedFile("holiday.png", content, "image/png")
    return client.post(url, {field: file}, content_type=MULTIPART_CONTENT)


def photo(client, url=URL):
    response = client.get(url)
    assert response.status_code == 200
    return response["Content-Type"], response.getvalue()


def test_upload_and_download(staff, anon, stored):
    assert anon.get(URL).status_code == 404
    response = upload(staff, PNG, "/api/products/spade/image/")
    assert response.status_code == 200
    assert (response.json()["sku"], response.json()["image_url"]) == ("SPADE", URL)
    assert photo(anon) == ("image/png", PNG)
    assert [(path.read_bytes(), "holiday" in path.name) for path in stored()] == [(PNG, False)]


def test_listing_shows_the_url(staff, anon):
    upload(staff, PNG)
    assert [p["image_url"] for p in anon.get("/api/products/").json()["products"]] == [None, URL]


def test_staff_only(anon, buyer, staff, stored):
    assert (upload(anon, PNG).status_code, upload(buyer, PNG).status_code) == (401, 403)
    assert upload(staff, PNG, "/api/products/NOPE/image/").status_code == 404
    assert stored() == []


def test_replacing_goes_by_signature_and_removes_the_old_file(staff, anon, stored):
    for content, kind in [(PNG, "image/png"), (JPEG, "image/jpeg"), (JPEG + b"2", "image/jpeg")]:
        upload(staff, content)
        assert photo(anon) == (kind, content)
        assert len(stored()) == 1


def test_refusals_keep_the_photo(staff, anon, stored):
    upload(staff, PNG)
    refusals = [upload(staff, JPEG, field="picture"), upload(staff, b"GIF89a not a PNG")]
    assert [response.status_code for response in refusals] == [400, 415]
    assert all(response.json()["error"] for response in refusals)
    assert (photo(anon), len(stored())) == (("image/png", PNG), 1)


def test_size_limit(staff, anon):
    largest = PNG.ljust(1024 * 1024, b"0")
    assert upload(staff, largest).status_code == 200
    assert upload(staff, largest + b"0").status_code == 413
    assert len(photo(anon)[1]) == len(largest)


def test_deleting_a_product_removes_only_its_file(staff, anon, stored):
    upload(staff, PNG)
    upload(staff, PNG, "/api/products/SHEARS/image/")
    assert staff.delete("/api/products/SHEARS/").status_code == 204
    assert photo(anon) == ("image/png", PNG)
    assert staff.delete("/api/products/SPADE/").status_code == 204
    assert stored() == []


def test_refused_delete_keeps_the_photo(staff, buyer, anon, place):
    upload(staff, PNG)
    place(buyer)
    assert staff.delete("/api/products/SPADE/").status_code == 409
    assert photo(anon) == ("image/png", PNG)
