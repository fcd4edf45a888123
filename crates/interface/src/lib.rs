//! The types and the function list of Bitcoin Core's kernel C interface.
