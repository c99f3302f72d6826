"""The `yourcall` program."""

import gc
import sys


def main() -> None:
    if sys.argv[1:2] == ["hook"] and not sys.stdin.isatty():
        # It starts on every tool call, and importing the command line would triple its time.
        from yourcall.integrations.hooks import main as hook

        flags = "--unattended", "--shared"
        is_unattended, is_shared = (flag in sys.argv for flag in flags)
        match [word for word in sys.argv[2:] if word not in flags]:
            case [host] if host in hook.HOSTS:
                hook.run(host, hook.given(None, is_unattended, is_shared))
            case [host, "--wait", wait] if host in hook.HOSTS and wait.isdecimal():
                hook.run(host, hook.given(int(wait), is_unattended, is_shared))

    # Importing makes many objects and no garbage, and the last collection frees nothing of use.
    gc.set_threshold(50_000)
    from yourcall import cli

    try:
        cli.main()
    finally:
        gc.freeze()


if __name__ == "__main__":
    main()
