# Reviews each pull request with Outlast. Copy it to .github/workflows/, and in the repository's settings add:
#   the secret ANTHROPIC_API_KEY, or change that line below to another provider's key
#   the variable OUTLAST_SOURCE, Outlast's git URL and a commit, as in git+https://HOST/OWNER/outlast.git#COMMIT
name: Outlast

# Not pull_request_target, which would let anyone who opens a pull request spend your key.
on: pull_request

permissions: {}

concurrency:
  group: outlast-${{ github.event.pull_request.number }}
  cancel-in-progress: true

defaults:
  run:
    shell: bash

jobs:
  review:
    runs-on: ubuntu-24.04
    timeout-minutes: 40
    permissions:
      contents: read
      pull-requests: write # for the comments
      security-events: write # for the alerts
      actions: read # for the alerts, in a private repository
    steps:
      # A job that is skipped counts as passed, so this one fails.
      - name: Check for a key
        env:
          HAS_KEY: ${{ secrets.ANTHROPIC_API_KEY != '' }}
        run: |
          [ "$HAS_KEY" = true ] && exit 0
          tee -a "$GITHUB_STEP_SUMMARY" <<'TEXT'
          ## Outlast: not reviewed

          This job has no model key. GitHub gives none to a pull request from a fork or from Dependabot.
          To have it reviewed, a maintainer can read it and push its commits to a branch of this repository.
          TEXT
          exit 3

      - uses: actions/setup-node@v4
        with:
          node-version: 24
      - uses: reviewdog/action-setup@v1
        with:
          reviewdog_version: v0.20.3
      # Before the checkout, so that npm reads none of the pull request's files.
      - name: Install Outlast
        env:
          OUTLAST_SOURCE: ${{ vars.OUTLAST_SOURCE }}
        run: |
          package=$(npm pack --silent "${OUTLAST_SOURCE:?Set the repository variable OUTLAST_SOURCE to the git URL of Outlast}")
          npm install --global "./$package"

      # Into a folder of its own, which is never Outlast's current folder.
      - uses: actions/checkout@v4
        with:
          path: change
          ref: ${{ github.event.pull_request.head.sha }}
          fetch-depth: 0
          persist-credentials: false

      - name: Review
        id: review
        env:
          ANTHROPIC_API_KEY: ${{ secrets.ANTHROPIC_API_KEY }}
          BASE: ${{ github.event.pull_request.base.sha }}
        run: |
          # The runner must not take a line that the model wrote for a command.
          token=$(openssl rand -hex 16)
          echo "::stop-commands::$token"
          trap 'echo "::$token::"' EXIT

          id="review-$GITHUB_RUN_ID-$GITHUB_RUN_ATTEMPT" status=0
          outlast scan --id "$id" --root change --since "$BASE" --fail-on high --max-cost 5 --max-wall 30m \
            --format markdown >> "$GITHUB_STEP_SUMMARY" || status=$?
          if outlast show "$id" --format sarif > outlast.sarif; then
            echo "complete=$(jq '.runs[0].invocations[0].executionSuccessful' outlast.sarif)" >> "$GITHUB_OUTPUT"
          fi
          exit "$status"

      - name: Comment
        if: ${{ !cancelled() && steps.review.outputs.complete != '' }}
        working-directory: change
        env:
          REVIEWDOG_GITHUB_API_TOKEN: ${{ github.token }}
        # A change can break a line that it does not touch, and reviewdog's default filter would drop that finding.
        run: reviewdog -f=sarif -name=Outlast -reporter=github-pr-review -filter-mode=nofilter < ../outlast.sarif

      # An upload closes the alerts that it lacks, so that of an incomplete review is left out.
      # Remove this step, and the two permissions for it, if the repository has no code scanning.
      - name: Upload the alerts
        if: ${{ !cancelled() && steps.review.outputs.complete == 'true' }}
        uses: github/codeql-action/upload-sarif@v4
        with:
          sarif_file: outlast.sarif
          checkout_path: ${{ github.workspace }}/change
          ref: refs/pull/${{ github.event.pull_request.number }}/head
          sha: ${{ github.event.pull_request.head.sha }}
