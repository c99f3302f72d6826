"""Judges one action in a process of its own: `judge_offline`, from standard input to output."""

import sys

import msgspec

from yourcall.policy.gate import judge_offline

if __name__ == "__main__":
    ruling = judge_offline(*msgspec.json.decode(sys.stdin.buffer.read()))
    sys.stdout.buffer.write(msgspec.json.encode(ruling))
