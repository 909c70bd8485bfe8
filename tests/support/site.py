"""Somebody else's web site, with a strict policy, an old encoding and styles that spoil things."""

from html import escape

from aiohttp import web

from tests.support.loopback import Loopback

_PAGE = """<!doctype html><html lang="{lang}"><title>Maple Court</title>
<meta name="viewport" content="width=device-width"><link rel="stylesheet" href="/site.css">
<main><h1>Maple Court</h1><a href="/next">Next page</a></main>
<script src="{gateway}/widget.js" {attributes} async></script>"""
_STYLE = """
html { font-size: 8px; }
* { color: #600 !important; font: italic 11px/3 serif !important; letter-spacing: 4px !important;
    text-transform: uppercase !important; --accent: yellow; direction: rtl; }
button, dialog, textarea, div, p { display: none !important; }
body > :not(main) { opacity: .2 !important; transform: scale(.5) !important; }
body > :not(main)::before { content: "spoilt"; }
"""


class Site(Loopback):
    def __init__(self):
        self.gateway, self.lang, self.data = "", "en", {}
        self.tokens = []  # for the next requests of a signed-in browser

    @property
    def origin(self):
        return self.url.removesuffix("/v1")

    def routes(self):
        return [
            web.get("/site.css", self._style),
            web.get("/token", self._token),
            web.get("/{page:(next)?}", self._page),
        ]

    async def _page(self, _):
        data = (f'data-{k.replace("_", "-")}="{escape(v)}"' for k, v in self.data.items())
        html = _PAGE.format(lang=self.lang, gateway=self.gateway, attributes=" ".join(data))
        policy = (
            f"default-src 'none'; style-src 'self'; script-src {self.gateway}; "
            f"connect-src 'self' {self.gateway} {self.gateway.replace('http', 'ws')}; "
            "form-action 'none'; require-trusted-types-for 'script'"
        )
        headers = {"Content-Security-Policy": policy, "Set-Cookie": "member=yes; HttpOnly"}
        return web.Response(text=html, content_type="text/html", charset="gbk", headers=headers)

    async def _style(self, _):
        return web.Response(text=_STYLE, content_type="text/css")

    async def _token(self, request):
        if not (request.cookies.get("member") and self.tokens):
            raise web.HTTPUnauthorized
        return web.json_response({"token": self.tokens.pop(0)})
