//! Target descriptions for mirverify.
