import httpx2


def test_a_new_person_sets_a_password_once_and_logs_in(cli):
    link = cli("person", "add", "Ann", "--role", "finance").strip()
    for password, status in (("short", 422), ("correct horse", 303), ("another one", 401)):
        assert httpx2.post(link, data={"password": password}, timeout=60).status_code == status
    assert "do not match" in cli("login", "ann", input="wrong\n", status=1)
    token = cli("login", "ann", input="correct horse\n").rpartition("=")[2].strip()
    assert "Ann  finance" in cli("person", "list", YOURCALL_TOKEN=token)
    assert "Only an admin" in cli("agent", "add", "bot", YOURCALL_TOKEN=token, status=1)
    assert "Nothing needs you" in cli("inbox", YOURCALL_TOKEN="", input="ann\ncorrect horse\n")


def test_a_persons_command_never_borrows_the_local_agents_token(cli):
    assert "needs a person" in cli("inbox", YOURCALL_TOKEN="", status=1)


def test_an_agents_token_can_be_revoked(cli):
    token = cli("agent", "add", "bot").strip()
    cli("status", YOURCALL_TOKEN=token)
    cli("agent", "revoke", cli("agent", "tokens", "bot").split()[0])
    assert "revoked" in cli("status", YOURCALL_TOKEN=token, status=1)
