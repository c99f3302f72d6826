from tests.support.processes import Machine, output

SCRIPT = """
import gc, multiprocessing
from yourcall import Client, NoGoal, action

@action
def double(number: int) -> int:
    return 2 * number

def in_a_goal_of_its_own(number):
    gc.collect()
    with client.goal("Child"):
        return double(number)

def in_its_parents_goal(number):
    try:
        return double(number)
    except NoGoal:
        return "refused"

with Client() as client, client.goal("Parent"):
    print(double(1))
    with multiprocessing.get_context("fork").Pool(2) as pool:
        print(*pool.map(in_a_goal_of_its_own, [2, 3]), *pool.map(in_its_parents_goal, [4]))
    print(double(5))
"""


def test_a_forked_process_can_use_its_parents_client_but_not_its_goal(tmp_path):
    with Machine(tmp_path) as machine:
        machine.serve()
        assert output(machine.python("-c", SCRIPT)).split() == ["2", "4", "6", "refused", "10"]
