from core.http import get_text, json_error, login_required, read_json
from django.contrib.auth.tokens import default_token_generator
from django.core.mail import send_mail
from django.http import HttpResponse, JsonResponse
from django.views.decorators.http import require_GET, require_POST

from accounts.utils import check_credentials, create_account, find_user, set_password


@require_POST
def register(request):
    data = read_json(request)
    user = create_account(
        get_text(data, "username"), get_text(data, "email"), get_text(data, "password")
    )
    return JsonResponse({"token": user.profile.token}, status=201)


@require_POST
def login(request):
    data = read_json(request)
    user = check_credentials(get_text(data, "login"), get_text(data, "password"))
    if user is None:
        return json_error("Wrong login or password", 401)
    return JsonResponse({"token": user.profile.token})


@require_GET
@login_required
def me(request):
    user = request.user
    return JsonResponse(
        {
            "username": user.username,
            "email": user.email,
            "is_trade": user.profile.is_trade,
            "points": user.profile.points,
        }
    )


@require_POST
@login_required
def change_password(request):
    data = read_json(request)
    if not check_credentials(request.user.username, get_text(data, "current")):
        return json_error("Wrong password", 403)
    set_password(request.user, get_text(data, "password"))
    return JsonResponse({"token": request.user.profile.token})


@require_POST
def forgot_password(request):
    user = find_user(get_text(read_json(request), "login"))
    if user:
        code = default_token_generator.make_token(user)
        send_mail("Reset your password", f"Your code: {code}", None, [user.email])
    return HttpResponse(status=204)


@require_POST
def reset_password(request):
    data = read_json(request)
    user = find_user(get_text(data, "login"))
    if not default_token_generator.check_token(user, get_text(data, "code")):
        return json_error("That code is not valid", 403)
    set_password(user, get_text(data, "password"))
    return HttpResponse(status=204)
