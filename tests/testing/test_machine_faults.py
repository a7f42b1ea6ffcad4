"""A fault of the machine is never a score, and never shrinks the suite."""

import os
import signal
import time

from support.shop import FIX, on_import

from aspect_ci.records.run import load_run


def test_a_pause_longer_than_the_timeout_costs_an_answer_nothing(shop, tmp_path):
    """The answer names its own processes, and has a deadline of its own that the pause passes."""
    mark = tmp_path / "processes"
    waits = f"""
        import os, time
        if not os.path.exists({str(mark)!r}):
            with open({str(mark)!r}, "w") as file:
                print(os.getppid(), os.getpid(), file=file)
            start = time.monotonic()
            time.sleep(1.5)
            assert time.monotonic() - start < 3
    """
    shop.configure(repo={"timeout": 4, "tests": []})
    options = shop.record(a=FIX + on_import(waits))
    run = shop.start("run", "--out", shop.out, "--no-sandbox", *options)
    while run.poll() is None and not (mark.exists() and mark.read_text()):
        time.sleep(0.02)
    processes = [int(word) for word in mark.read_text().split()]
    for sent, seconds in ((signal.SIGSTOP, 4.5), (signal.SIGCONT, 0)):
        for process in reversed(processes):
            os.kill(process, sent)
        time.sleep(seconds)
    run.communicate()
    assert load_run(shop.out).cells[0].status == "resolved"


def test_an_install_that_fails_gives_missing_cells_and_its_cause(shop):
    shop.commit({"requirements.txt": "this is no requirement\n"})
    [cell] = shop.run(*shop.record(a=FIX), code=3).cells
    assert (cell.status, "building the environment failed" in cell.reason) == ("missing", True)


def test_a_task_whose_setup_fails_is_missing_and_not_left_out(shop):
    shop.configure(repo={"setup": ["test -e ready"]})
    fix = (
        (shop.root / "shop/cart.py")
        .read_text()
        .replace("(prices)\n", "(prices) * (1 - discount)\n")
    )
    old = (shop.root / "shop/cart.py").read_text()
    commit = shop.commit({"shop/cart.py": fix, "tests/test_new.py": "def test_a(): pass\n"})
    shop.commit({"shop/cart.py": old, "ready": ""})
    shop.write({"tasks/shop/older/task.yaml": f"description: Discount.\ncommit: {commit}"})
    shop.cli("run", "--out", shop.out, *shop.record(a=FIX))
    cells = {cell.task: cell for cell in load_run(shop.out).cells}
    assert (cells["discount"].status, cells["older"].status) == ("resolved", "missing")
    assert "test -e ready" in cells["older"].reason
