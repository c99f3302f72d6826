import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from yourcall.policy import error_signature

# An error with gaps; what fills them in one run, in another run, and in a different error.
ERRORS = [
    ('File "{}/job.py", line {}\nKeyError: {}', "/srv/a 3 sku1", "/tmp/x9 71 sku1", "/a 3 sku2"),
    ("at (Pool.java:{}) Conn@{} {}", "7 1b6d3586 shut", "90 4554617c shut", "7 1b6d3586 busy"),
    ("goroutine {} [running]:\nmain.go:{} +0x1d\n{}", "1 9 nil", "18 44 nil", "1 9 range"),
    ("a.ts({},5): error {}", "3 TS2304", "41 TS2304", "3 TS2345"),
    ("ERROR {} (HY000) at line {}", "1205 1", "1205 88", "1213 1"),
    ("{} ORA-{}", "09:00:01 00942", "23:10:44 00942", "09:00:01 00904"),
    ("dial tcp 127.0.0.1:{} after {}", "5432 1.5s", "5432 2m3s", "6379 1.5s"),
    ("read 10.0.0.{}:{}: {}", "4 50122 reset", "17 41873 reset", "4 50122 timeout"),
    ("HTTP {} request_id={}", "429 req_Ab3", "429 req_zzQ", "503 req_Ab3"),
    ("pod {}-{} failed", "api 7d9f8b6c5d-x2x4z", "api 5c6b7f9d88-qwrtp", "web 7d9f8b6c5d-x2x4z"),
    (r"cannot open C:\Users\{}\{}", "ann a.csv", "bo a.csv", "ann b.csv"),
    ("attempt {}: exit status {}", "1 2", "3 2", "1 137"),
    ("GET /api/{}/{} failed", "users 1", "users 22", "orders 1"),
    ("run.sh: line {}: {}: command not found", "4 jq", "19 jq", "4 yq"),
    ("<Response [{}]> in {}s", "400 0.3", "400 12", "422 0.3"),
    ("{} [{}] ERROR {}", "09:00:01 7 full", "23:10:44 4412 full", "09:00:01 7 locked"),
    ("{} ERROR {} --- [exec-{}] {}", "9:00:01 6265 3 a", "23:10:44 9944 7 a", "9:00:01 6265 3 b"),
    ("KeyError: '{}' in Thread-{}", "job1 1", "job1 12", "job2 1"),
    ("expected {} after {}s", "10000 1.5", "10000 2", "20000 1.5"),
    ("Error {} at {}", "0x80070005 0x7f01", "0x80070005 0x55aa", "0x80070002 0x7f01"),
    ("no torch=={}, latency={}", "2.1 0.25", "2.1 17.5", "2.2 0.25"),
    ("connect {}:{}", "52.1.2.3 443", "104.9.8.7 443", "52.1.2.3 5432"),
    ("card req_{} {}", "zuxThg1NvO5Tbd lost", "Kq8PwXcRr2LmZa lost", "zuxThg1NvO5Tbd expired"),
    ("at /{}/node_modules/{}/index.js", "srv pg", "home/kim pg", "srv redis"),
    ("(node:{}) {}Error", "71 Type", "9798 Type", "71 Range"),
    (r"at C:\Users\{} Lee\{}:line {}", "Ann A.cs 3", "Bo A.cs 9", "Ann B.cs 3"),
]  # fmt: skip


@pytest.mark.parametrize(("error", "first", "again", "other"), ERRORS)
def test_an_error_keeps_its_signature_and_its_neighbour_has_another(error, first, again, other):
    first, again, other = (error_signature(error.format(*x.split())) for x in (first, again, other))
    assert first == again
    assert first != other


def test_colour_line_ends_and_progress_do_not_count():
    noisy = "   Compiling serde v1.0\r\n\x1b[31merror\x1b[0m: no main\r\n\r\n"
    assert error_signature(noisy) == error_signature("error: no main")


def test_the_end_of_a_long_log_counts():
    log = "".join(f"step {number}\n" for number in range(50_000))
    assert error_signature(log + "disk full") != error_signature(log + "out of memory")


@settings(derandomize=True, max_examples=100, deadline=None, database=None)
@given(st.text(st.characters() | st.sampled_from("/\\:.0a \n")))
def test_any_text_has_a_signature(text):
    assert len(error_signature(text)) == 16
