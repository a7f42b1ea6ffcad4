from core.http import get_int, get_text, json_error, login_required, read_json, staff_required
from django.db.models import ProtectedError
from django.http import HttpResponse, JsonResponse
from django.views.decorators.http import require_GET, require_http_methods, require_POST

from catalog.models import Category, Review
from catalog.utils import get_product, listed_products, product_to_dict


@require_GET
def category_list(request):
    categories = [
        {"slug": category.slug, "path": category.path(), "products": category.products.count()}
        for category in Category.objects.order_by("slug")
    ]
    return JsonResponse({"categories": categories})


@require_GET
def product_list(request):
    products = listed_products()
    if request.GET.get("q"):
        products = products.filter(name__icontains=request.GET["q"])
    return JsonResponse({"products": [product_to_dict(p, request.user) for p in products]})


@require_http_methods(["GET", "PATCH", "DELETE"])
def product_detail(request, sku):
    if request.method == "PATCH":
        return edit_product(request, sku)
    if request.method == "DELETE":
        return delete_product(request, sku)
    return JsonResponse(product_to_dict(get_product(sku), request.user))


@staff_required
def edit_product(request, sku):
    product = get_product(sku)
    data = read_json(request)
    if "name" in data:
        product.name = get_text(data, "name")
    for field in ("price_cents", "cost_cents", "stock"):
        if field in data:
            setattr(product, field, get_int(data, field))
    product.save()
    return JsonResponse(product_to_dict(product, request.user))


@staff_required
def delete_product(request, sku):
    try:
        get_product(sku).delete()
    except ProtectedError:
        return json_error("That product has been ordered", 409)
    return HttpResponse(status=204)


@require_POST
@login_required
def review(request, sku):
    product = get_product(sku)
    data = read_json(request)
    values = {"stars": get_int(data, "stars", 1, 5), "text": get_text(data, "text", "")}
    _, created = Review.objects.update_or_create(values, product=product, user=request.user)
    return JsonResponse(values, status=201 if created else 200)
