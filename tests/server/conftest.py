import httpx2
import pytest


@pytest.fixture
def http(server):
    """Raw HTTP, as the local agent."""
    headers = {"authorization": f"Bearer {server.agent_token}"}
    with httpx2.Client(
        base_url=f"{server.url}/api/v1", headers=headers, verify=False, timeout=60
    ) as made:
        yield made
