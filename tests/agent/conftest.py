from tests.support.workers import start_worker as start_worker
