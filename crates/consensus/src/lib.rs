//! A readable model of Bitcoin consensus.
