import pytest

from tests.effects.support import bash, did, run_of, states, tool
from tests.support import trajscope

EDIT = "sed -i s/a/b/ src/a.py"
FIX = "echo \"open('src/a.py', 'w')\" > fix.py"


@pytest.mark.parametrize(
    ("lines", "left"),
    [
        (["cat src/a.py"], {"src/a.py": "read"}),
        (["cat src/a.py", "rm src/a.py"], {"src/a.py": "deleted"}),
        (["echo x > t", "cat t", "rm t"], {"t": "scratch"}),
        (["cat t", "echo x > t", "rm t"], {"t": "deleted"}),
        (["echo x >> t", "rm t"], {"t": "deleted"}),
        (["cat t", "touch t"], {"t": "read"}),
        (["rm t", "echo x > t"], {"t": "changed"}),
        (["rm t", "echo x > t", "rm t"], {"t": "deleted"}),
        (["mkdir w", "echo x > w/x/t", "rm -rf w"], {"w": "scratch", "w/x/t": "scratch"}),
        (["mkdir -p w/x", "rm -r w"], {"w": "deleted"}),
        (["cat w/a", "mkdir -p w", "rm -r w"], {"w": "deleted", "w/a": "deleted"}),
        (["echo x > t1.py; echo x > u.py", "rm t*.py"], {"t1.py": "scratch", "u.py": "changed"}),
        (["echo x > w/t", "mv w v"], {"w": "deleted", "w/t": "scratch", "v/t": "changed"}),
        ([EDIT, "git checkout -- src/a.py"], {"src/a.py": "restored"}),
        ([EDIT, "git restore src"], {"src/a.py": "restored"}),
        ([EDIT, "echo x > new", "git reset --hard"], {"src/a.py": "restored", "new": "changed"}),
        ([EDIT, "echo x > new", "git clean -fd"], {"src/a.py": "changed", "new": "scratch"}),
        ([EDIT, "git stash"], {"src/a.py": "restored"}),
        ([EDIT, "git stash", "git stash pop"], {"src/a.py": "changed"}),
        ([EDIT, "git commit -am x", "git checkout ."], {"src/a.py": "changed"}),
        (["cp src/a.py kept", EDIT, "mv kept src/a.py"], {"src/a.py": "restored", "kept": "scratch"}),
        ([EDIT, "cp src/a.py kept", "mv kept src/a.py"], {"src/a.py": "changed", "kept": "scratch"}),
        ([FIX], {"fix.py": "changed"}),
        ([FIX, "python fix.py", "rm fix.py"], {"fix.py": "scratch", "src/a.py": "changed"}),
        ([FIX, "sed -i s/a/b/ fix.py", "python fix.py"], {"fix.py": "changed", "src/a.py": "changed"}),
        ([FIX, "curl -o fix.py example.org", "python fix.py"], {"fix.py": "changed"}),
        ([bash("rm src/a.py", accepted=False)], {"src/a.py": "attempted"}),
        ([bash(FIX, accepted=False), "python fix.py"], {"fix.py": "attempted"}),
        ([tool("Edit", {"file_path": "/repo/a", "old_string": "x"}, error=True)], {"a": "attempted"}),
    ],
)
def test_each_files_last_state(tmp_path, lines, left):
    assert states(did(tmp_path, *lines)) == left


def test_a_file_lists_its_steps_and_a_change_with_no_result_is_uncertain(tmp_path):
    run = did(tmp_path, "cat a", "ls", bash("echo x > a")[:1])
    assert run["files"] == [{"path": "a", "state": "changed", "steps": ["1", "3"], "certain": False, "scratch": False}]


def test_the_recorded_patch_is_a_check_and_no_source(tmp_path):
    patch = "diff --git a/b.py b/b.py\n--- a/b.py\n+++ b/b.py\n@@ -1 +1 @@\n--- x\n+++ y\n"
    run = run_of(tmp_path, EDIT, [{"type": "artifact", "name": "submission.patch", "content": patch}])
    assert states(trajscope("activity", run, "--json").json["runs"][0]) == {"src/a.py": "changed"}
    said = "The recorded patch also has b.py, which no call is seen to change, and lacks src/a.py."
    assert said in trajscope("activity", run).out
