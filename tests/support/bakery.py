"""A small site with a sign-in, a checkout and some walls. A second one serves as another origin."""

import html
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler
from urllib.parse import parse_qsl, quote, urlsplit

import pyotp

from tests.support.http_servers import listening

USERNAME, PASSWORD = "ann.lee@example.com", "Marker-7f3a 'pass\"&>>word"
SEED, CARD, CVC = "JBSWY3DPEHPK3PXPJBSWY3DPEHPK3PXP", "4000056655665556", "739"
STYLE = """<style>body { font: 18px sans-serif; margin: 20px } input, button { font: inherit }
input[name], button { display: block; box-sizing: border-box; height: 40px; margin: 10px 0 }
[maxlength='1'] { display: inline !important; width: 40px }</style>"""
NAME = "<input name=username autocomplete=username aria-label=Email>"
SECRET = "<input name=password type=password aria-label=Password>"
TEXT = "<p>" + "Fresh bread is baked here every morning, and delivered before seven. " * 12


def form(action, fields, button, title="Sign in"):
    return f"<h1>{title}</h1><form method=post action={action}>{fields}<button>{button}</button>"


def overlay(content):
    return (
        f"<h1>Bakery</h1>{TEXT}<div id=wall style='position:fixed;inset:0;background:#0008'>"
        f"<div role=dialog aria-modal=true style='background:#fff;margin:60px'>{content}"
    )


class Shop:
    def __init__(self):
        self.posts, self.gets = [], []
        self.wants_code, self.total, self.pages = False, "$42.00", {}
        self.clock = lambda: None  # the time in seconds, if not the real one

    def get(self, path, query, cookies):
        """HTML, or where to go with any cookie to set."""
        self.gets.append(path)
        if path in self.pages:
            return self.pages[path]
        if path == "/away":
            return query["to"], None
        if path in ("/", "/account", "/login") and "session=signed-in-as-ann" in cookies:
            return self.account() if path == "/account" else ("/account", None)
        return {
            "/": ("/login", None),
            "/account": ("/login", None),
            "/login": form("/login", NAME + SECRET, "Sign in"),
            "/steps": form("/steps", NAME, "Next"),
            "/checkout": self.checkout(query.get("frame")),
            "/card": "<input id=n autocomplete=cc-number aria-label='Card number'>"
            "<input id=e autocomplete=cc-exp placeholder='MM / YY'>"
            "<input id=c autocomplete=cc-csc aria-label=CVC>"
            "<script>oninput = () => parent.postMessage([n.value, e.value, c.value].join(), '*')"
            "</script>",
            "/wallet": overlay(
                "<h2>Connect a wallet</h2><button onclick=wall.remove()>MetaMask</button>"
                "<button>WalletConnect</button>"
            ),
            "/cookies": overlay(
                "<h2>We use cookies</h2><p>We and our partners use cookies to personalise content."
                "<button onclick=wall.remove()>Accept all cookies</button>"
                "<button>Reject all</button>"
            ),
            "/challenge": form(
                "/challenge",
                "<p>Type the characters that you see in the picture</p>"
                "<img alt=captcha width=160 height=50 src='/captcha.png'>"
                "<input name=captcha aria-label='CAPTCHA answer'>",
                "Continue",
                "Verify that you are human",
            ),
        }.get(path, f"<h1>Bakery</h1>{TEXT}")

    def post(self, path, given):
        self.posts.append((path, dict(given)))
        fields = dict(given)
        if path == "/steps":
            hidden = f"<input type=hidden name=username value='{html.escape(fields['username'])}'>"
            return form("/login", hidden + SECRET, "Sign in")
        if path == "/login" and (fields["username"], fields["password"]) != (USERNAME, PASSWORD):
            return "<p role=alert>Wrong password." + form("/login", NAME + SECRET, "Sign in")
        if path == "/login" and self.wants_code:
            box = "<input name=code maxlength=1 inputmode=numeric autocomplete=one-time-code>"
            return form("/code", box * 6, "Verify", "Enter the code from your authenticator app")
        code = "".join(value for name, value in given if name == "code")
        if path == "/code" and not pyotp.TOTP(SEED).verify(
            code, for_time=self.clock(), valid_window=1
        ):
            return "<h1>Locked out</h1>"
        if path in ("/login", "/code"):
            return f"/account?echo={quote(PASSWORD)}", "session=signed-in-as-ann"
        if path == "/challenge":
            return ("/shelf", None) if fields["captcha"] == "w7kq" else ("/challenge", None)
        groups = "".join(f"<b>{CARD[at : at + 4]}</b>" for at in range(0, 16, 4))
        return f"<h1>Thank you</h1><p>Charged to {groups}</p><p>Again: {'-'.join(CARD)}</p>{TEXT}"

    def account(self):
        """It shows and logs the password, as a careless site might."""
        shown = html.escape(PASSWORD)
        return (
            f"<title>{shown}</title><h1>Welcome back, Ann</h1>"
            f"<p id=echo>Your password is {shown}</p>"
            f"<script>console.log(echo.textContent)</script>"
            f"<a href=/statement.csv>Statement</a>{TEXT}"
        )

    def checkout(self, frame):
        return form(
            "/pay",
            f"<p>Total <b id=total>{self.total}</b></p><input type=hidden name=card id=card>"
            f"<iframe title=Card height=200 src='{frame}/card'></iframe>"
            "<script>onmessage = (event) => card.value = event.data</script>",
            "Pay now",
            "Checkout",
        )


@contextmanager
def running_shop():
    shop = Shop()

    class Handler(BaseHTTPRequestHandler):
        def handle(self):
            with suppress(ConnectionError):
                super().handle()

        def do_GET(self):
            url = urlsplit(self.path)
            if url.path == "/invoice.pdf":
                self.send(200, "%PDF-1.1\n%%EOF\n", {"content-type": "application/pdf"})
            elif url.path == "/statement.csv":
                saved = {"content-disposition": 'attachment; filename="../../statement.csv"'}
                self.send(200, f"day,sum\nMonday,12\npassword,{PASSWORD}\n", saved)
            else:
                self.answer(
                    shop.get(url.path, dict(parse_qsl(url.query)), self.headers["cookie"] or "")
                )

        def do_POST(self):
            body = self.rfile.read(int(self.headers["content-length"])).decode()
            self.answer(shop.post(self.path, parse_qsl(body, keep_blank_values=True)))

        def answer(self, reply):
            if isinstance(reply, str):
                head = "<!doctype html><meta name=viewport content='width=device-width'>"
                self.send(200, head + STYLE + reply, {"content-type": "text/html; charset=utf-8"})
            else:
                self.send(303, "", {"location": reply[0], "set-cookie": reply[1] or "seen=1"})

        def send(self, status, text, headers):
            self.send_response(status)
            for name, value in headers.items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(text.encode())

        def log_message(self, *arguments):
            pass

    with listening(Handler) as server:
        shop.host, shop.url = server.host, server.url
        yield shop


def store_login(person, shop, **fields):
    login = {"site": shop.url, "username": USERNAME, "password": PASSWORD, "name": "Bakery"}
    return person.api.post("/vault/entries", **login | fields)


def store_card(person, **fields):
    card = {"number": CARD, "expiry": "4/49", "cvc": CVC, "name": "Company card"}
    return person.api.post("/vault/entries", kind="card", **card | fields)
