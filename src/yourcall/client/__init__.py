"""The SDK. Its logic is written once, as coroutines; the sync face drives them."""
