name: tabular-bench check
description: Fail a pull request that makes training slower or worse, and say why in a comment.
inputs:
  study:
    description: The study file; study.toml, unless `pytest` or `command` is given.
    default: ""
  pytest:
    description: The arguments with which pytest selects your pytest-benchmark tests.
    default: ""
  command:
    description: A command to judge, such as python train.py.
    default: ""
  base:
    description: The revision to judge against. For a pull request, what it is merged into.
    default: ""
  arguments:
    description: Further flags of `check`, separated by spaces, such as --strict.
    default: ""
  comment:
    description: Whether to post the verdict on the pull request.
    default: "true"
  token:
    description: A token that may write to pull requests.
    default: ${{ github.token }}
runs:
  using: composite
  steps:
    - name: Install
      shell: bash
      run: python -m pip install --quiet "$GITHUB_ACTION_PATH"
    - name: Check
      shell: bash
      env:
        STUDY: ${{ inputs.study }}
        PYTEST: ${{ inputs.pytest }}
        COMMAND: ${{ inputs.command }}
        BASE: ${{ inputs.base }}
        ARGUMENTS: ${{ inputs.arguments }}
      run: |
        if [ -z "$BASE" ]; then
          if [ "$GITHUB_EVENT_NAME" != pull_request ]; then
            echo "::error::Only a pull request has a base of its own. Set the input 'base'."
            exit 2
          fi
          # The event's own record of the base can be older than what was merged.
          git cat-file -e "$GITHUB_SHA" 2>/dev/null || git fetch --quiet --depth=1 origin "$GITHUB_SHA"
          BASE=$(git cat-file commit "$GITHUB_SHA" | sed -n '2s/^parent //p')
        fi
        if ! git cat-file -e "$BASE^{commit}" 2>/dev/null; then
          git fetch --quiet --depth=1 origin "$BASE"
          BASE=$(git rev-parse FETCH_HEAD)
        fi
        read -ra flags <<<"$ARGUMENTS"
        [ -n "$STUDY$PYTEST$COMMAND" ] || STUDY=study.toml
        flags+=(${STUDY:+"--study=$STUDY"} ${PYTEST:+"--pytest=$PYTEST"} ${COMMAND:+"--command=$COMMAND"})
        tabular-bench check --base "$BASE" --format markdown "${flags[@]}" |
          tee -a "$GITHUB_STEP_SUMMARY" | tee "$RUNNER_TEMP/tabular-bench.md"
    # A fork's token cannot write, so there the verdict is in the job's summary only.
    - name: Comment
      if: >-
        ${{ !cancelled() && inputs.comment == 'true'
        && github.event.pull_request.head.repo.full_name == github.repository }}
      shell: bash
      env:
        GH_TOKEN: ${{ inputs.token }}
        NUMBER: ${{ github.event.pull_request.number }}
        MARK: "<!-- tabular-bench ${{ github.workflow }} ${{ github.job }} ${{ inputs.study || inputs.pytest || inputs.command || 'study.toml' }} -->"
      run: |
        verdict=$(cat "$RUNNER_TEMP/tabular-bench.md" 2>/dev/null || true)
        body=$(printf '%s\n%s' "$MARK" "${verdict:-The check gave no verdict. See its log.}")
        issues="repos/$GITHUB_REPOSITORY/issues"
        # The workflow's own token is no user, and cannot ask who it is.
        ME=$(gh api user --jq .login 2>/dev/null) || ME=
        export ME
        ours=$(gh api --paginate "$issues/$NUMBER/comments" \
          --jq '.[] | select(.body | startswith(env.MARK))
            | select(if env.ME == "" then .user.type == "Bot" else .user.login == env.ME end) | .id')
        if [ -n "$ours" ]; then
          gh api --silent --method PATCH "$issues/comments/${ours%%$'\n'*}" -f body="$body"
        else
          gh api --silent "$issues/$NUMBER/comments" -f body="$body"
        fi
