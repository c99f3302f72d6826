import httpx2
import pytest


@pytest.fixture
def http(server):
    """Raw HTTP, as the local agent."""
    headers = {"authorization": f"Bearer {server.agent_token}"}
    with httpx2.Client(base_url=f"{server.url}/api/v1", headers=headers, verify=False) as made:
        yield made
