//! The language server of mirverify.
