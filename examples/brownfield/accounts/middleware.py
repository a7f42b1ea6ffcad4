from django.contrib.auth.models import AnonymousUser, User


class TokenMiddleware:
    def __init__(self, get_response):
        self.get_response = get_response

    def __call__(self, request):
        scheme, _, token = request.headers.get("Authorization", "").partition(" ")
        user = None
        if scheme == "Token":
            user = User.objects.filter(profile__token=token, is_active=True).first()
        request.user = user or AnonymousUser()
        return self.get_response(request)
