# Copy to .github/workflows/rose.yml. It scores every push to main, and sets each pull request against main's last run.
name: ROSE

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

env:
  ROSE_HOME: ${{ github.workspace }}/.rose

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

      # The store holds paid replies, the pinned clock and main's baseline. A cache never changes, so each job saves anew.
      - uses: actions/cache/restore@v4
        with:
          path: .rose
          key: rose-${{ github.run_id }}-${{ github.run_attempt }}
          restore-keys: rose-

      - name: Predict
        run: python predict.py > predictions.json # your system

      - name: Score
        env:
          JUDGE: ${{ vars.ROSE_JUDGE || 'offline' }}
          OPENAI_API_KEY: ${{ secrets.OPENAI_API_KEY }}
        run: |
          rose score predictions.json --dataset eval/dev.json --databases eval/databases --now 2026-01-01 \
            --judge "$JUDGE" --max-cost 5 --json --junit rose.xml --markdown summary.md > run.json

      - name: Compare with main
        if: github.event_name == 'pull_request' && hashFiles('.rose/baseline.json') != ''
        run: |
          rose compare run.json --baseline .rose/baseline.json --common --max-regressions 2 \
            --junit rose.xml --markdown summary.md

      - name: Keep as the baseline
        if: github.event_name == 'push'
        run: cp run.json .rose/baseline.json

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
          key: rose-${{ github.run_id }}-${{ github.run_attempt }}
