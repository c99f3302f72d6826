import pyotp


def enrol(server, person):
    """Returns a function that lets 30 seconds pass, and reads the person's authenticator."""
    app = pyotp.parse_uri(person.api.post("/me/otp")["uri"])

    def next_code():
        server.advance(30)
        return app.at(server.clock.now() // 1000)

    person.api.post("/me/otp/confirm", otp=next_code())
    return next_code
