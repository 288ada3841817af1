# A tag such as v0.1.0 builds and tests every platform, and then publishes. Run by hand, it publishes nothing.
name: Release
on:
  push:
    tags: ["v*.*.*"]
  workflow_dispatch:
permissions:
  contents: read
jobs:
  build:
    strategy:
      fail-fast: false
      matrix:
        include:
          - { platform: linux-x64-gnu, os: ubuntu-24.04, image: quay.io/pypa/manylinux_2_28_x86_64, node: "node:20-bullseye" }
          - { platform: linux-arm64-gnu, os: ubuntu-24.04-arm, image: quay.io/pypa/manylinux_2_28_aarch64, node: "node:20-bullseye" }
          - { platform: linux-x64-musl, os: ubuntu-24.04, image: quay.io/pypa/musllinux_1_2_x86_64, node: "node:20-alpine" }
          - { platform: linux-arm64-musl, os: ubuntu-24.04-arm, image: quay.io/pypa/musllinux_1_2_aarch64, node: "node:20-alpine" }
          - { platform: darwin-x64, os: macos-15-intel, library: libswapcheck.dylib }
          - { platform: darwin-arm64, os: macos-15, library: libswapcheck.dylib }
          - { platform: win32-x64-msvc, os: windows-2025, library: swapcheck.dll }
          - { platform: win32-arm64-msvc, os: windows-11-arm, library: swapcheck.dll }
    runs-on: ${{ matrix.os }}
    timeout-minutes: 90
    defaults:
      run:
        shell: bash
    env:
      ADDON: npm/${{ matrix.platform }}/swapcheck.node
      # These need nothing installed, and so run on every platform against the very file that is published.
      TESTS: __test__/quickstart.test.js __test__/scan.test.js __test__/bump-edits.test.js __test__/verdicts.test.js __test__/running.test.js
    steps:
      - uses: actions/checkout@v7
        with:
          persist-credentials: false
      - name: Build and test on an old Linux, so that the result loads on most
        if: matrix.image
        env:
          IMAGE: ${{ matrix.image }}
          NODE_IMAGE: ${{ matrix.node }}
        run: |
          docker run --rm -v "$PWD:/src" -w /src -e ADDON "$IMAGE" bash -euc "
            curl --proto =https -sSf https://sh.rustup.rs | sh -s -- -y --profile minimal --default-toolchain 1.95
            source ~/.cargo/env
            pipx run maturin build --release --out dist
            RUSTFLAGS='-C target-feature=-crt-static' cargo build --release --locked --lib --features node
            cp target/release/libswapcheck.so $ADDON"
          docker run --rm -v "$PWD:/src" -w /src -e "SWAPCHECK_ADDON=/src/$ADDON" "$NODE_IMAGE" sh -c "node --test $TESTS"
      - uses: actions/setup-node@v6
        if: matrix.library
        with:
          node-version: 20
      - name: Build and test
        if: matrix.library
        env:
          LIBRARY: ${{ matrix.library }}
        run: |
          rustup toolchain install 1.95 --profile minimal && rustup default 1.95
          pipx run maturin build --release --out dist
          cargo build --release --locked --lib --features node
          cp "target/release/$LIBRARY" "$ADDON"
          read -ra tests <<< "$TESTS"
          SWAPCHECK_ADDON="$GITHUB_WORKSPACE/$ADDON" node --test "${tests[@]}"
          pipx run --spec dist/*.whl swapcheck --offline --no-lock --cwd examples/support-desk
      - uses: actions/upload-artifact@v5
        with:
          name: ${{ matrix.platform }}
          path: |
            npm/*/swapcheck.node
            dist/*.whl
          if-no-files-found: error

  ci:
    uses: ./.github/workflows/ci.yml

  publish:
    if: github.event_name == 'push'
    needs: [build, ci]
    runs-on: ubuntu-latest
    environment: release
    permissions:
      contents: write
      # Both registries trust this workflow by name, so there is no token to keep.
      id-token: write
    steps:
      - uses: actions/checkout@v7
      - uses: actions/setup-node@v6
        with:
          node-version: 24
      - uses: actions/download-artifact@v6
        with:
          merge-multiple: true
      - run: test "$GITHUB_REF_NAME" = "v$(node -p 'require("./package.json").version')"
      - run: node scripts/pack.js tarballs
      - name: Publish to npm, the main package last
        run: for tarball in ./tarballs/*-{darwin,linux,win32}-*.tgz "./tarballs/allthingsai-swapcheck-${GITHUB_REF_NAME#v}.tgz"; do npm publish "$tarball" --provenance --access public; done
      - uses: pypa/gh-action-pypi-publish@release/v1
      - name: Move the tag that workflows name
        run: git tag --force v1 && git push --force origin v1
