name: Playground

on:
  push:
    branches: [main]
  workflow_dispatch:

permissions:
  contents: read

concurrency:
  group: pages
  cancel-in-progress: false

jobs:
  build:
    runs-on: ubuntu-latest
    container: rust:1.95-bookworm
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-node@v4
        with:
          node-version: 22
      - run: apt-get update -qq && apt-get install -y -qq --no-install-recommends chromium firefox-esr
      - run: playground/build
      - run: cargo build --locked
      - run: npm run --silent test:playground
        env:
          CERUNE_TEST_ALL: 1
          # Firefox refuses a home folder that is not its user's.
          HOME: /root
      - uses: actions/upload-pages-artifact@v3
        with:
          path: playground/dist

  publish:
    needs: build
    runs-on: ubuntu-latest
    permissions:
      pages: write
      id-token: write
    environment:
      name: github-pages
      url: ${{ steps.deployment.outputs.page_url }}
    steps:
      - id: deployment
        uses: actions/deploy-pages@v4
