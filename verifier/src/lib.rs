//! The model, analyses and rules of mirverify.
