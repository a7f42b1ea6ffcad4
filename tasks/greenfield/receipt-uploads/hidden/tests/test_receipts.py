import pytest
from app.db import Base
from sqlalchemy import select

PDF = b"%PDF-1.7 a receipt"
PNG = b"\x89PNG\r\n\x1a\n\x00\xff"
JPEG = b"\xff\xd8\xff\xe0 a photo"


@pytest.fixture
def expense(alice):
    return alice.add_expense(alice.add_project())


def url(expense):
    return f"/expenses/{expense}/receipt"


def upload(person, expense, content=PDF, name="taxi.pdf"):
    return person.put(url(expense), files={"file": (name, content, "application/pdf")})


def test_upload_then_download(alice, expense):
    response = upload(alice, expense)
    assert response.status_code == 200
    assert response.json() == {
        "filename": "taxi.pdf",
        "content_type": "application/pdf",
        "size": 18,
    }
    download = alice.get(url(expense))
    assert download.content == PDF
    assert download.headers["Content-Disposition"] == 'attachment; filename="taxi.pdf"'
    assert download.headers["X-Content-Type-Options"] == "nosniff"


def test_a_new_upload_replaces_the_old_and_is_typed_by_its_bytes(alice, expense):
    for content, kind in ((PNG, "image/png"), (JPEG, "image/jpeg"), (PDF, "application/pdf")):
        assert upload(alice, expense, content).json()["content_type"] == kind
        download = alice.get(url(expense))
        assert (download.content, download.headers["Content-Type"]) == (content, kind)


def test_a_refused_upload_keeps_the_earlier_receipt(alice, expense):
    largest = PDF.ljust(1024 * 1024)
    assert upload(alice, expense, largest).status_code == 200
    assert upload(alice, expense, largest + b" ").status_code == 413
    for content in (b"", b"<html>%PDF-", b"\x89PNG but not quite"):
        assert upload(alice, expense, content).status_code == 415
    assert alice.get(url(expense)).content == largest


def test_file_names_are_cleaned(alice, expense):
    names = {
        "../scans/june-1.pdf": "june-1.pdf",
        "scans\\taxi.pdf": "taxi.pdf",
        "café (2).pdf": "caf___2_.pdf",
        "scans/": "receipt",
    }
    for sent, kept in names.items():
        assert upload(alice, expense, name=sent).json()["filename"] == kept


def test_has_receipt_follows_upload_and_removal(alice, expense):
    assert alice.get(f"/expenses/{expense}").json()["has_receipt"] is False
    upload(alice, expense)
    assert alice.get("/expenses").json()[0]["has_receipt"] is True
    assert alice.delete(url(expense)).status_code == 204
    assert alice.get(f"/expenses/{expense}").json()["has_receipt"] is False
    assert alice.get(url(expense)).status_code == alice.delete(url(expense)).status_code == 404


def test_a_receipt_is_its_owners_alone(client, alice, bob, expense):
    upload(alice, expense)
    assert upload(bob, expense, PNG).status_code == 404
    assert bob.get(url(expense)).status_code == bob.delete(url(expense)).status_code == 404
    assert client.get(url(expense)).status_code == 401
    assert alice.get(url(expense)).content == PDF


@pytest.mark.parametrize("doomed", ["/expenses/{expense}", "/projects/{project}", "/me"])
def test_a_receipt_goes_with_its_expense(alice, engine, doomed):
    project = alice.add_project()
    expense = alice.add_expense(project)
    assert upload(alice, expense).status_code == 200
    assert alice.delete(doomed.format(expense=expense, project=project)).status_code == 204
    with engine.connect() as connection:
        for table in Base.metadata.sorted_tables:
            assert all(PDF not in tuple(row) for row in connection.execute(select(table))), table
