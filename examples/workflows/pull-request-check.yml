# When a pull request swaps a model, this tests the new one against the old and keeps one comment up to date.
name: Model check
on: pull_request
permissions:
  contents: read
  pull-requests: write
jobs:
  check:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v7
      - uses: allthingsN/swapcheck@v1
        with:
          mode: check
          max-usd: 2
        env:
          GITHUB_TOKEN: ${{ github.token }}
          OPENAI_API_KEY: ${{ secrets.OPENAI_API_KEY }}
