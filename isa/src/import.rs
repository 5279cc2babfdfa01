//! Makes descriptions from an installed LLVM.
