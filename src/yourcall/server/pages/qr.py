"""QR codes as images that need no request of their own, since what they hold is secret."""

import segno


def qr_image(text: str) -> str:
    return segno.make_qr(text, error="m").svg_data_uri(scale=5, light="#fff")
