"""The SDK. Its logic is written once, as coroutines, which the blocking interface runs."""
