//! A parser for LLVM Machine IR that keeps a span for everything.
