name: Swapcheck
description: Says when a hosted LLM model that your code uses is changing, tests replacements, and opens the pull request.
branding:
  icon: refresh-cw
  color: blue
inputs:
  mode:
    description: watch, check, find or bump.
    default: watch
  models:
    description: The models to act on, with commas or line breaks between them. The default is what the scan finds.
  candidates:
    description: The models to compare in check mode, or to move to in bump mode.
  cases:
    description: The folder of cases. The default is the config's.
  runs:
    description: Runs of each candidate on each case. The default is the config's.
  max-usd:
    description: The most that this job may spend. Check mode spends nothing without it.
  fail-within-days:
    description: A change this many days away or nearer is due. The default is the config's, or 30.
  open-prs:
    description: In bump mode, open one pull request for each model. It needs GITHUB_TOKEN in the step's env.
    default: "false"
  registry-url:
    description: A signed registry snapshot, in place of the published one.
  working-directory:
    description: The project's folder inside the workspace.
    default: .
outputs:
  verdict:
    description: The result in one word, such as CHANGES_DUE or REGRESSED.
    value: ${{ steps.swapcheck.outputs.verdict }}
  changes-due:
    description: How many models have a change that is due.
    value: ${{ steps.swapcheck.outputs.changes-due }}
  report-path:
    description: The report of check mode, from the workspace. Empty if there is none.
    value: ${{ steps.swapcheck.outputs.report-path }}
  spent-usd:
    description: What this job spent.
    value: ${{ steps.swapcheck.outputs.spent-usd }}
  recommended-model:
    description: The model to move to. Empty if there is none.
    value: ${{ steps.swapcheck.outputs.recommended-model }}
runs:
  using: composite
  steps:
    - id: swapcheck
      shell: bash
      # Outside the checkout, so that a pull request's .npmrc or node_modules cannot stand in for the package.
      working-directory: ${{ runner.temp }}
      run: npx --yes --ignore-scripts @allthingsai/swapcheck@0.1.0 action
      env:
        INPUT_MODE: ${{ inputs.mode }}
        INPUT_MODELS: ${{ inputs.models }}
        INPUT_CANDIDATES: ${{ inputs.candidates }}
        INPUT_CASES: ${{ inputs.cases }}
        INPUT_RUNS: ${{ inputs.runs }}
        INPUT_MAX_USD: ${{ inputs.max-usd }}
        INPUT_FAIL_WITHIN_DAYS: ${{ inputs.fail-within-days }}
        INPUT_OPEN_PRS: ${{ inputs.open-prs }}
        INPUT_REGISTRY_URL: ${{ inputs.registry-url }}
        INPUT_WORKING_DIRECTORY: ${{ inputs.working-directory }}
