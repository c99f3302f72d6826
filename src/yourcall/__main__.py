"""The `yourcall` program."""

import sys


def main() -> None:
    if sys.argv[1:] == ["hook", "claude-code"] and not sys.stdin.isatty():
        # It starts on every tool call, and importing the command line would double its time.
        from yourcall.integrations.claude_code import hook

        sys.exit(hook.main())

    from yourcall import cli

    cli.main()


if __name__ == "__main__":
    main()
