- id: swapcheck
  name: swapcheck watch
  description: Fails when a hosted model that the code uses has a change that is past or near.
  # With `language: node`, pre-commit would install this checkout and compile it.
  language: system
  entry: npx --yes @allthingsai/swapcheck@0.1.0 watch
  pass_filenames: false
  always_run: true
