# Compares the model as it answers today with the baseline in swapcheck/baselines/. Put your own model in both inputs.
name: Model drift
on:
  workflow_dispatch:
  schedule:
    - cron: "0 6 * * 3"
permissions:
  contents: read
jobs:
  drift:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v7
      - uses: allthingsN/swapcheck@v1
        with:
          mode: check
          models: gpt-6-luna
          candidates: gpt-6-luna
          max-usd: 2
        env:
          OPENAI_API_KEY: ${{ secrets.OPENAI_API_KEY }}
