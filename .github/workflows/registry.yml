name: Registry
on:
  schedule:
    - cron: "17 5 * * *"
  workflow_dispatch:
permissions:
  contents: read
concurrency: registry
jobs:
  rebuild:
    runs-on: ubuntu-latest
    timeout-minutes: 40
    permissions:
      contents: write
      pull-requests: write
    steps:
      - uses: actions/checkout@v7
      - uses: actions/setup-node@v6
        with:
          node-version: 20
      - run: rustup toolchain install 1.95 --profile minimal && rustup default 1.95
      - name: Rebuild the snapshot
        run: npm start --silent -- --cwd . registry build --format markdown > "$RUNNER_TEMP/summary.md"
      # A pull request that this token opens starts no workflow, so the tests run here.
      - name: Test, and say so if a test no longer holds
        run: npm test || printf '\n**npm test fails with this snapshot.**\n' >> "$RUNNER_TEMP/summary.md"
      - name: Open or update the pull request
        env:
          GH_TOKEN: ${{ github.token }}
        run: |
          git switch -C registry-update
          git -c user.name='github-actions[bot]' -c user.email='41898282+github-actions[bot]@users.noreply.github.com' \
            commit -m 'Rebuild the registry snapshot' registry/snapshot.json
          git push --force origin registry-update
          if [ -n "$(gh pr list --head registry-update --json number --jq '.[].number')" ]; then
            gh pr edit registry-update --body-file "$RUNNER_TEMP/summary.md"
          else
            gh pr create --head registry-update --title 'Rebuild the registry snapshot' --body-file "$RUNNER_TEMP/summary.md"
          fi
