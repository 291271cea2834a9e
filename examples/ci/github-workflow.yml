# Copy to .github/workflows/rose.yml. It scores every push to main, and sets each pull request against main's last run.
name: ROSE

on:
  push:
    branches: [main]
  pull_request:
  # GitHub drops a cache that is unused for a week. These runs on main put the baseline back.
  schedule:
    - cron: "17 3 * * 1,4"
  workflow_dispatch:

# One run at a time for each branch, so that main's newest baseline is also the last one saved.
concurrency: rose-${{ github.ref }}

permissions:
  contents: read

env:
  ROSE_HOME: ${{ github.workspace }}/.rose
  JUDGE: ${{ vars.ROSE_JUDGE || 'offline' }}

jobs:
  score:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.12"

      # Set the variable ROSE_SOURCE to ROSE's git URL with a commit: git+https://...@COMMIT
      - name: Install ROSE
        env:
          ROSE_SOURCE: ${{ vars.ROSE_SOURCE }}
        run: pip install "$ROSE_SOURCE"

      # A pull request restores its own caches before main's. So the baseline has a cache that only main saves.
      - uses: actions/cache/restore@v4
        if: github.event_name == 'pull_request'
        with:
          path: baseline.json
          key: rose-baseline-${{ github.run_id }}-${{ github.run_attempt }}
          restore-keys: rose-baseline-

      - name: Require the baseline
        if: github.event_name == 'pull_request' && hashFiles('baseline.json') == ''
        run: |
          echo "::error::Main has no baseline to compare with. Run this workflow on main, then run this job again."
          exit 1

      # The store holds paid replies. A cache never changes, so each job saves anew.
      - uses: actions/cache/restore@v4
        with:
          path: .rose
          key: rose-store-${{ github.run_id }}-${{ github.run_attempt }}
          restore-keys: rose-store-

      - name: Predict
        run: python predict.py > predictions.json # your system

      - name: Score
        env:
          OPENAI_API_KEY: ${{ secrets.OPENAI_API_KEY }}
        run: |
          rose score predictions.json --dataset eval/dev.json --databases eval/databases --now 2026-01-01 \
            --judge "$JUDGE" --max-cost 5 --json --junit rose.xml --markdown summary.md \
            --save-baseline next-baseline.json > run.json

      # With --databases, main's predictions are scored again on today's data and on this branch's golds.
      - name: Compare with main
        if: github.event_name == 'pull_request'
        env:
          OPENAI_API_KEY: ${{ secrets.OPENAI_API_KEY }}
        run: |
          rose compare run.json --baseline baseline.json --databases eval/databases --max-regressions 2 \
            --max-cost 5 --junit rose.xml --markdown summary.md

      # Also if some cases were unscored, or the baseline would fall behind main.
      - name: Keep as the baseline
        if: always() && github.ref == 'refs/heads/main' && hashFiles('next-baseline.json') != ''
        run: mv next-baseline.json baseline.json

      - uses: actions/cache/save@v4
        if: always() && github.ref == 'refs/heads/main' && hashFiles('baseline.json') != ''
        with:
          path: baseline.json
          key: rose-baseline-${{ github.run_id }}-${{ github.run_attempt }}

      - name: Show the summary
        if: always() && hashFiles('summary.md') != ''
        run: cat summary.md >> "$GITHUB_STEP_SUMMARY"

      - uses: actions/upload-artifact@v4
        if: always()
        with:
          name: rose
          path: |
            run.json
            rose.xml

      # Also after a failed gate, so that what was paid for is kept.
      - uses: actions/cache/save@v4
        if: always()
        with:
          path: .rose
          key: rose-store-${{ github.run_id }}-${{ github.run_attempt }}
