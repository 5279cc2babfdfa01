- id: mirverify
  name: mirverify
  description: Check LLVM Machine IR as llc does, without LLVM
  entry: mirverify --lit -qq
  # Without this, pre-commit hides the warnings of a hook that passes.
  verbose: true
  language: rust
  files: \.mir$
  # mirverify spreads the files over the cores itself.
  require_serial: true
