import pytest
from support.kb_repos import codebase

from aspect_ci.kb.routes import find_routes

CASES = {
    "fastapi": (
        {
            "config.py": 'class Settings:\n    API: str = "/api"\nsettings = Settings()',
            "items.py": """
                from fastapi import APIRouter
                router = APIRouter(prefix="/items")
                spare = APIRouter(prefix="/spare")
                @router.get("/{id}")
                def read(id): ...
                @spare.api_route("", methods=["put", "POST"])
                def unmounted(): ...
                @cache.get("/no-route")
                def other(): ...
            """,
            "main.py": """
                import fastapi, items
                from config import settings
                def create():
                    app = fastapi.FastAPI()
                    for module in (items,):
                        app.include_router(module.router, prefix=f"{settings.API}/v1")
                    app.include_router(items.router, prefix=os.environ["PREFIX"])
            """,
        },
        ["GET /api/v1/items/{id} read", "GET …/items/{id} read", "PUT|POST …/spare unmounted"],
    ),
    "flask": (
        {
            "app.py": """
                from flask import Blueprint, Flask
                app = Flask(__name__)
                a = Blueprint("a", __name__, url_prefix="/own")
                b = Blueprint("b", __name__, url_prefix="/replaced")
                @a.route("/x")
                def x(): ...
                @b.post("/y")
                def y(): ...
                app.register_blueprint(a)
                app.register_blueprint(b, url_prefix="/given/")
            """
        },
        ["POST /given/y y", "GET /own/x x"],
    ),
    "django": (
        {
            "settings.py": 'ROOT_URLCONF = "urls"',
            "urls.py": """
                from django.urls import include, path, re_path
                from shop import views
                urlpatterns = [path("shop/", include("shop.urls")), path("again/", include("urls"))]
                urlpatterns += [re_path(r"^old/(?P<id>\\d+)$", cache(60)(views.Old.as_view()))]
            """,
            "shop/__init__.py": "",
            "shop/views.py": "@require_POST\ndef buy(request): ...\nclass Old: ...",
            "shop/urls.py": """
                from django.urls import include, path
                from . import views
                urlpatterns = [path("<int:id>/", include([path("buy/", views.buy)]))]
            """,
        },
        [r" /old/(?P<id>\d+) Old", "POST /shop/<int:id>/buy/ buy"],
    ),
    "express": (
        {
            "app.js": """
                const app = require('express')();
                const express = require('express');
                const main = express();
                main.use('/v1', auth, require('./users'));
                main.get('env');
            """,
            "users.js": """
                const router = require('express').Router();
                const handlers = require('./handlers');
                router
                  .route('/:id')
                  .get(handlers.show)
                  .delete(check, handlers.remove);
                module.exports = router;
            """,
            "handlers.js": "exports.show = (req, res) => {}; exports.remove = function () {};",
        },
        ["DELETE /v1/:id remove", "GET /v1/:id show"],
    ),
    "express in typescript": (
        {
            "app.ts": """
                import express from 'express'; import items from './items';
                const app = express();
                const mounts = [{ path: '/items', router: items }];
                mounts.forEach((mount) => app.use(mount.path, mount.router));
            """,
            "items.ts": """
                import { Router } from 'express';
                const router = Router(); function list() {}
                router.get('/', list); export default router;
            """,
        },
        ["GET /items list"],
    ),
    "spring": (
        {
            "C.java": """
                @RestController @RequestMapping("/pets") class C {
                    @GetMapping({"/a", "b"}) void list() {}
                    @RequestMapping(path = "/c", method = RequestMethod.PUT) void put() {}
                }
                @FeignClient interface Remote { @GetMapping("/theirs") void get(); }
            """
        },
        ["GET /pets/a C.list", "GET /pets/b C.list", "PUT /pets/c C.put"],
    ),
    "asp.net with respelled names": (
        {
            "Program.cs": "options.Conventions.Add(new RouteTokenTransformerConvention(slugs));",
            "P.cs": '[Route("[controller]")] class MyPetsController { [HttpGet] void All() {} }',
        },
        ["GET /[controller] MyPetsController.All"],
    ),
    "asp.net": (
        {
            "P.cs": """
                [Route("api/[controller]")] class Base {}
                class PetsController : Base {
                    [HttpGet("{id}")] public void One() {}
                    [HttpPost("~/top", Name = "x")] public void Top() {}
                }
            """
        },
        ["GET /api/Pets/{id} PetsController.One", "POST /top PetsController.Top"],
    ),
}


@pytest.mark.parametrize(("tree", "expected"), CASES.values(), ids=CASES)
def test_routes_have_their_full_paths(tmp_path, tree, expected):
    routes = find_routes(codebase(tmp_path, tree))
    assert [f"{r.method} {r.path} {r.handler and r.handler.name}" for r in routes] == expected
