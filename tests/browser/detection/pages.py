"""Parts to build pages from."""

SENTENCE = "The ferry left the harbour at dawn, and the crew counted the crates once more. "
NAV = "<nav>" + "".join(f'<a href="/{n}">Section {n}</a> ' for n in range(30)) + "</nav>"
LOGIN = """<form><label>Email <input name=who type=email></label>
<label>Password <input name=secret type=password></label>
<button type=button>Show</button><button name=go>Sign in</button></form>"""
CARD = """<form><label>Card number <input name=a></label><label>Expiry <input name=b></label>
<label>CVC <input name=c></label><button name=go>Pay</button></form>"""
NEWSLETTER = """<form><h2>Our newsletter</h2><input type=email placeholder="Your email">
<button>Continue</button><p>You accept our terms of service and must be over 18.</p></form>"""
COOKIES = "<p>We use cookies.</p><button>Accept all</button><button>Reject</button>"
RECAPTCHA = """<div class=g-recaptcha><div><div><iframe title=reCAPTCHA width=304 height=78
src="https://www.google.com/recaptcha/api2/anchor?size=normal"></iframe></div>
<textarea name=g-recaptcha-response hidden></textarea></div></div>"""


def article(extra="", title="Harbour notes"):
    paragraphs = f"<p>{SENTENCE * 4}</p>" * 8
    return f"<title>{title}</title>{NAV}<main><h1>{title}</h1>{paragraphs}</main>{extra}"


def shop(extra=""):
    """Many links and no prose."""
    products = "".join(f'<li><a href="/p/{n}">Lamp {n}</a> $1{n}.00' for n in range(70))
    return f"<title>Lamps</title>{NAV}{extra}<main><h1>Lamps</h1><ul>{products}</ul></main>"


def modal(content):
    return f"""<div style="position:fixed;inset:0;background:#0008"></div>
    <div style="position:fixed;inset:25%;background:#fff">{content}</div>"""


def bar(content):
    return f'<div style="position:fixed;inset:auto 0 0;background:#fff">{content}</div>'


def buttons(*texts):
    return "".join(f"<button>{text}</button>" for text in texts)
