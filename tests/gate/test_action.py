"""The GitHub action and the example workflows."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import yaml
from support.project import Project

ROOT = Path(__file__).parents[2]
STEPS = {s["name"]: s for s in yaml.safe_load((ROOT / "action.yml").read_text())["runs"]["steps"]}
# Lists the comments through the real jq filter, and logs every other call.
GH = """#!/bin/sh
if [ "$2" = user ]; then echo "${LOGIN:-a refusal}"; [ -n "$LOGIN" ]; exit; fi
if [ "$2" = --paginate ]; then jq -r "$5" comments.json; else echo "$@" >calls; fi
"""


def step(name, folder, **variables):
    path = f"{folder}:{Path(sys.executable).parent}:{os.environ['PATH']}"
    variables |= {
        "PATH": path,
        "RUNNER_TEMP": str(folder),
        "GITHUB_STEP_SUMMARY": f"{folder}/summary",
    }
    command = ["bash", "-eo", "pipefail", "-c", STEPS[name]["run"]]
    return subprocess.run(
        command, cwd=folder, env=os.environ | variables, capture_output=True
    ).returncode


@pytest.mark.skipif(not shutil.which("actionlint"), reason="needs actionlint")
def test_actionlint_passes_the_workflows_and_the_actions_steps(tmp_path):
    shutil.copytree(ROOT / "examples/workflows", workflows := tmp_path / ".github/workflows")
    shutil.copy(ROOT / "action.yml", tmp_path)
    local = (workflows / "pull-request.yml").read_text().replace("OWNER/tabular-bench@COMMIT", "./")
    (workflows / "local.yml").write_text(local)
    # actionlint reads only an action's inputs, so its steps are linted as a workflow's.
    inputs = {
        name: {"type": "string"}
        for name in yaml.safe_load((ROOT / "action.yml").read_text())["inputs"]
    }
    job = {"runs-on": "ubuntu-latest", "steps": list(STEPS.values())}
    steps = {"on": {"workflow_call": {"inputs": inputs}}, "jobs": {"steps": job}}
    (workflows / "steps.yml").write_text(yaml.safe_dump(steps))
    subprocess.run(["git", "init", "--quiet"], cwd=tmp_path, check=True)
    done = subprocess.run(["actionlint"], cwd=tmp_path, capture_output=True, text=True)
    assert (done.returncode, done.stdout + done.stderr) == (0, "")


@pytest.mark.slow
def test_the_action_judges_a_merge_against_its_first_parent_in_a_shallow_checkout(tmp_path):
    project = Project(tmp_path / "origin")
    project.git("switch", "--create", "change")
    project.helper(ridge=1e5)
    project.commit()
    project.git("switch", "main")
    base = project.commit()
    project.git("merge", "--no-ff", "--no-edit", "change")
    project.git("clone", "--depth=1", f"file://{project.folder}", clone := tmp_path / "clone")
    given = {"STUDY": "study.toml", "BASE": "", "ARGUMENTS": "--max-seconds 0.01"}
    given["GITHUB_SHA"] = project.git("rev-parse", "HEAD")
    assert step("Check", clone, GITHUB_EVENT_NAME="push", **given) == 2
    assert step("Check", clone, GITHUB_EVENT_NAME="pull_request", **given) == 1
    headline = (clone / "tabular-bench.md").read_text().splitlines()[0]
    assert headline.startswith("### Worse") and headline.endswith(base[:8])


@pytest.mark.skipif(not shutil.which("jq"), reason="needs jq")
@pytest.mark.parametrize(
    ("login", "call"),
    [
        ("", "PATCH repos/o/r/issues/comments/3"),
        ("robot", "PATCH repos/o/r/issues/comments/4"),
        ("newcomer", "repos/o/r/issues/7/comments"),
    ],
)
def test_the_action_updates_only_its_own_comment(tmp_path, login, call):
    (tmp_path / "gh").write_text(GH)
    (tmp_path / "gh").chmod(0o755)
    (tmp_path / "tabular-bench.md").write_text("### Worse")
    comments = [
        ("Bot", "coverage", "Coverage fell"),
        ("User", "reviewer", "<!-- mark --> quoted"),
        ("Bot", "actions", "<!-- mark -->\nold"),
        ("User", "robot", "<!-- mark -->\nold"),
    ]
    listed = [
        {"id": i, "user": {"type": kind, "login": name}, "body": body}
        for i, (kind, name, body) in enumerate(comments, 1)
    ]
    (tmp_path / "comments.json").write_text(json.dumps(listed))
    given = {"NUMBER": "7", "MARK": "<!-- mark -->", "GITHUB_REPOSITORY": "o/r", "LOGIN": login}
    assert step("Comment", tmp_path, **given) == 0
    assert (tmp_path / "calls").read_text().endswith(f"{call} -f body=<!-- mark -->\n### Worse\n")
